// Loaded into each replica. It tells the harness how much memory is in use, and ends with the harness.
process.on("message", () => {
  globalThis.gc();
  process.send(process.memoryUsage());
});
process.on("disconnect", () => process.exit());
process.channel.unref();
