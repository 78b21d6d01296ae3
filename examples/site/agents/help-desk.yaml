name: help-desk
kind: retrieval # it only reads
purpose: Answer questions about refunds from the published help pages
capabilities: [list_pages, search_pages, read_page, similar_pages]
retrieval: { ref: live, types: [help], locales: [en], path: /refunds }
budget: { steps: 100, tool_calls: 0, duration: 1h }
