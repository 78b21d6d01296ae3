source: "Run: 0.0.86"
packages: ["@playwright/mcp"]
commands: [playwright-mcp, mcp-server-playwright]
host: open_web
# No own_reads: the open page may be a stranger's. The browser may be signed in, and nearly every result
# quotes the page, so all results are private and untrusted.
labels:
  # These call themselves read-only, but `filename` writes a file.
  browser_snapshot:
    effects: [read_private]
    when_present: { filename: [write_workspace] }
    paths: [filename]
    inert: [depth, boxes]
  browser_find:
    effects: [read_private]
    when_present: { filename: [write_workspace] }
    paths: [filename]
    content: [text, regex]
    inert: [maxResults]
  browser_console_messages:
    effects: [read_private]
    when_present: { filename: [write_workspace] }
    paths: [filename]
    inert: [level, all]
  browser_network_requests:
    effects: [read_private]
    when_present: { filename: [write_workspace] }
    paths: [filename]
    content: [filter]
    inert: [static, all]
  browser_network_request:
    effects: [read_private]
    when_present: { filename: [write_workspace] }
    paths: [filename]
    content: [index, part]
  # It saves a file even without `filename`.
  browser_take_screenshot:
    effects: [read_private, write_workspace]
    paths: [filename]
    content: [element]
    inert: [type, fullPage, scale]
  browser_wait_for: { effects: [read_private] }

  browser_navigate: { effects: [read_private, network_egress], urls: [url] }
  browser_navigate_back: { effects: [read_private, network_egress] }
  browser_tabs: { effects: [read_private], when_present: { url: [network_egress] }, urls: [url] }
  browser_close: { effects: [write_private] }
  # The page's scripts see these happen, and can report them.
  browser_resize: { effects: [read_private, network_egress] }
  browser_emulate_media: { effects: [read_private, network_egress] }
  browser_hover: { effects: [read_private, network_egress], content: [element] }

  # Any input can submit a form as the signed-in person. What is typed goes to whichever page is open,
  # so it is a destination. `element` is only a description.
  browser_click: { effects: [read_private, network_egress, external_side_effect], content: [element] }
  browser_type: { effects: [read_private, network_egress, external_side_effect], content: [element] }
  browser_select_option: { effects: [read_private, network_egress, external_side_effect], content: [element] }
  browser_drag:
    { effects: [read_private, network_egress, external_side_effect], content: [startElement, endElement] }
  browser_press_key: { effects: [read_private, network_egress, external_side_effect] }
  browser_fill_form: { effects: [read_private, network_egress, external_side_effect] }
  browser_handle_dialog: { effects: [read_private, network_egress, external_side_effect] }
  browser_file_upload: { effects: [read_private, network_egress, external_side_effect], paths: [paths] }
  browser_drop:
    { effects: [read_private, network_egress, external_side_effect], paths: [paths], content: [element] }

  browser_evaluate:
    effects: [read_private, execute_code, network_egress, external_side_effect]
    when_present: { filename: [write_workspace] }
    paths: [filename]
    content: [element]
    sandboxed: true
  # The code runs in the server's process, as the person. `filename` names a file to run.
  browser_run_code_unsafe:
    effects:
      - read_private
      - write_workspace
      - write_private
      - execute_code
      - network_egress
      - external_side_effect
      - admin_change
      - destructive
    paths: [filename]
