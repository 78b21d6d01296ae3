export * from "./fence/index.js";
