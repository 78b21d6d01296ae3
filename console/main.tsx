import { createRoot } from "react-dom/client";
import { keepConsentRequest, rememberPage } from "./address.js";
import { App } from "./app.js";
import { redeemLink, storedSecret } from "./server.js";

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => location.hash.startsWith("#link=") && location.reload());

const linkProblem = await redeemLink();
keepConsentRequest();
if (storedSecret() === null) rememberPage();
const root = document.getElementById("console");
if (root) createRoot(root).render(<App linkProblem={linkProblem} />);
