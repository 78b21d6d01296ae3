# The shell of a hooked coding agent. Nothing confines it, so it can do anything that its person can.
host: open_web
labels:
  run:
    effects:
      - read_private
      - write_workspace
      - write_private
      - execute_code
      - network_egress
      - external_side_effect
      - admin_change
      - destructive
    inert: [description, timeout, run_in_background, is_background]
