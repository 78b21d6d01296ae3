#!/usr/bin/env node
// Stands in for Firecracker (firecracker.yaml) or Cloud Hypervisor (cloud-hypervisor.yaml), as their API
// descriptions have them. Its "snapshot" names a Unix socket to serve as the guest's vsock port, and a log.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";

const read = (file) => JSON.parse(readFileSync(file, "utf8"));
const only = (body, known) => Object.keys(body).every((key) => known.includes(key));
let vm;

function load(file, config, vsock) {
  vm = { ...read(file), config, running: false };
  appendFileSync(vm.log, `${process.pid}\n`);
  if (vsock) createServer(forward).listen(vsock);
  return [204];
}

function resume() {
  vm.running = true;
  appendFileSync(vm.log, "resumed\n");
  return [204];
}

function forward(host) {
  host.on("error", () => {});
  host.once("data", (line) => {
    if (!vm.running || String(line) !== "CONNECT 5252\n") return host.destroy();
    const guest = connect(vm.guest, () => host.write("OK 1073741824\n", () => host.pipe(guest).pipe(host)));
    guest.on("error", () => host.destroy());
  });
}

const fault = (fault_message) => [400, { fault_message }];

const FIRECRACKER = {
  "PUT /snapshot/load": (body) => {
    const { snapshot_path, mem_backend, mem_file_path, resume_vm } = body;
    if (vm) return fault("only before boot");
    if (!only(body, ["snapshot_path", "mem_backend", "mem_file_path", "resume_vm", "track_dirty_pages"]))
      return fault("unknown field");
    if (!mem_backend === !mem_file_path) return fault("exactly one of the mem_* fields must be present");
    if (mem_backend && mem_backend.backend_type !== "File") return fault("no such backend");
    if (!existsSync(mem_file_path ?? mem_backend.backend_path)) return fault("no memory file");
    const { config } = read(snapshot_path);
    load(snapshot_path, config, config.vsock?.uds_path);
    return resume_vm ? resume() : [204];
  },
  "GET /vm/config": () => [200, vm.config],
  "PATCH /vm": ({ state }) => (vm && state === "Resumed" ? resume() : fault("bad state")),
};

const CLOUD_HYPERVISOR = {
  "PUT /api/v1/vm.restore": (body) => {
    if (vm) return [404];
    if (!only(body, ["source_url", "prefault"]) || !body.source_url.startsWith("file://")) return [400];
    const folder = body.source_url.slice("file://".length);
    const config = read(`${folder}/config.json`);
    return load(`${folder}/state.json`, config, config.vsock?.socket);
  },
  "PUT /api/v1/vm.resume": (body) => (body ? [400] : vm ? resume() : [404]),
};

const [flag, socket] = process.argv.slice(2);
const routes = { "--api-sock": FIRECRACKER, "--api-socket": CLOUD_HYPERVISOR }[flag];

createHttpServer(async (request, response) => {
  const sent = await text(request);
  const route = routes[`${request.method} ${request.url}`];
  // Both parse HTTP with a small library that needs a body's length.
  const readable = !sent || request.headers["content-length"];
  const [status, body] = route && readable ? route(sent && JSON.parse(sent)) : [400];
  response.writeHead(status).end(body && JSON.stringify(body));
}).listen(socket);
