import { HAS_POSTGRES } from "./cluster.js";
import { lacks } from "./programs.js";

export { startPostgres } from "./cluster.js";

export const lacksPostgres = () => lacks("PostgreSQL", HAS_POSTGRES);
