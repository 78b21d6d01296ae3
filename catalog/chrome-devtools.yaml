source: "Run: 1.17.0, with its default tools"
packages: [chrome-devtools-mcp]
commands: [chrome-devtools-mcp]
host: open_web
# The browser may be signed in, and the open page may be a stranger's. So every result is private and untrusted.
# These only read what the browser has recorded, and the page cannot tell.
own_reads:
  - list_pages
  - list_network_requests
  - performance_analyze_insight
  - performance_analyze_custom_track
labels:
  list_pages: &recorded { effects: [read_private], content: all }
  list_network_requests: *recorded
  performance_analyze_insight: *recorded
  performance_analyze_custom_track: *recorded

  # A stack trace makes the browser fetch its source maps, from wherever the page says.
  list_console_messages:
    host: local
    effects: [read_private]
    when_present: { includeStackTraces: [network_egress] }
    content: [types]
    inert: [pageId, pageSize, pageIdx, includePreservedMessages]

  # It also runs the getters of what was logged, so the page learns which message was chosen.
  get_console_message: { effects: [read_private, network_egress], inert: [pageId] }

  # These look into the live page, which may be able to tell.
  wait_for: &looks { effects: [read_private], inert: [pageId, timeout, pageSize, pageIdx] }
  get_css_styles: *looks
  get_devtools_comments: *looks
  open_devtools: *looks
  reveal_in_devtools: *looks

  # A path among the arguments makes these write a file. The server replaces its extension.
  take_snapshot:
    effects: [read_private]
    when_present: { filePath: [write_workspace] }
    paths: [filePath]
    also_writes: { filePath: [.txt] }
    inert: [pageId, verbose]
  take_screenshot:
    effects: [read_private]
    when_present: { filePath: [write_workspace] }
    paths: [filePath]
    also_writes: { filePath: [.png, .jpeg, .webp] }
    inert: [pageId, format, quality, fullPage, omitBackground]
  get_network_request:
    effects: [read_private]
    when_present: { requestFilePath: [write_workspace], responseFilePath: [write_workspace] }
    paths: [requestFilePath, responseFilePath]
    also_writes: { requestFilePath: [.network-request], responseFilePath: [.network-response] }
    inert: [pageId, reqid]
  take_heapsnapshot:
    effects: [read_private, write_workspace]
    paths: [filePath]
    also_writes: { filePath: [.heapsnapshot] }
    inert: [pageId]
  screencast_start:
    effects: [read_private, write_workspace]
    paths: [filePath]
    also_writes: { filePath: [.mp4] }
    inert: [pageId]
  screencast_stop: { effects: [read_private, write_workspace], inert: [pageId] }

  # A trace reloads the page, and the server sends its URLs to Google for field data.
  performance_start_trace: &traces
    effects: [read_private, write_workspace, network_egress]
    paths: [filePath]
    also_writes: { filePath: [.json] }
    inert: [pageId]
  performance_stop_trace: *traces
  lighthouse_audit:
    effects: [read_private, write_workspace, network_egress]
    paths: [outputDirPath]
    also_writes: { outputDirPath: [/report.json, /report.html] }
    inert: [pageId]

  # The page's scripts see these happen, and can report them.
  select_page: &seen { effects: [read_private, network_egress], inert: [pageId] }
  close_page: *seen
  resize_page: *seen
  emulate: *seen
  hover: *seen
  new_page: { effects: [read_private, network_egress], urls: [url], inert: [background, timeout] }
  navigate_page:
    effects: [read_private, network_egress]
    when_present: { initScript: [execute_code, external_side_effect] }
    urls: [url]
    inert: [pageId, timeout, ignoreCache]
  resolve_devtools_comment: { effects: [write_private], content: [replyText], inert: [pageId] }

  # Any input can submit a form as the signed-in person. `pageId` chooses the site, so it is a destination.
  click: &input { effects: [read_private, network_egress, external_side_effect], inert: [includeSnapshot] }
  drag: *input
  fill: *input
  fill_form: *input
  type_text: *input
  press_key: *input
  handle_dialog: *input
  # Older versions take one `filePath`.
  upload_file:
    {
      effects: [read_private, network_egress, external_side_effect],
      paths: [filePaths, filePath],
      inert: [includeSnapshot],
    }

  # These run code in the page.
  set_logpoints: { effects: [read_private, execute_code, network_egress, external_side_effect] }
  evaluate_script:
    effects: [read_private, execute_code, network_egress, external_side_effect]
    when_present: { filePath: [write_workspace] }
    paths: [sourcePath, filePath]
    also_writes: { filePath: [.json] }
    sandboxed: true
