import { Component, lazy, Suspense } from "react";
import { Prose } from "./text.js";

const Markdown = lazy(() => import("./markdown.js"));

/** What a model said, formatted. It shows as it was written if the formatter cannot be loaded, or fails on it. */
export class Reply extends Component<{ text: string; asWritten: boolean }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    const { text, asWritten } = this.props;
    const written = <Prose>{text}</Prose>;
    if (asWritten || this.state.failed) return written;
    return (
      <Suspense fallback={written}>
        <Markdown>{text}</Markdown>
      </Suspense>
    );
  }
}
