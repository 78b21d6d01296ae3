import { CLI } from "../support/project.js";
import { testOfficialServers } from "./official-servers.js";

testOfficialServers(() => CLI);
