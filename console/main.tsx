import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { redeemLink } from "./server.js";

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#link=") && location.reload());

const linkProblem = await redeemLink();
const root = document.getElementById("console");
if (root) createRoot(root).render(<App linkProblem={linkProblem} />);
