# What passes against a server directly, and not through the gateway. Each entry is a scenario, or SCENARIO:CHECK.
# The test fails if anything else is lost, and if an entry is not.

- what: A server's requests for input (elicitation, sampling, roots)
  why: >-
    They would put a stranger's question to the person, or to the model, under Mastbound's name, and the answer
    would leave without being an argument that a label, a permit or a card covers.
  2025-11-25:
    - tools-call-elicitation
    - tools-call-sampling
    - elicitation-sep1034-defaults
    - elicitation-sep1330-enums
  2026-07-28:
    - input-required-result-basic-elicitation
    - input-required-result-basic-list-roots
    - input-required-result-basic-sampling
    - input-required-result-capability-check
    - input-required-result-missing-input-response
    - input-required-result-multi-round
    - input-required-result-multiple-input-requests
    - input-required-result-non-tool-request
    - input-required-result-request-state
    - input-required-result-result-type
    - input-required-result-tampered-state
    - input-required-result-validate-input
    - server-stateless:sep-2575-server-rejects-undeclared-capability
    - server-stateless:sep-2575-missing-capability-http-400

- what: Log messages
  why: >-
    A 2025 server's log message names no call, so it cannot be marked as part of one, and it may be about
    another person's.
  2025-11-25: [logging-set-level, tools-call-with-logging]

- what: Resource subscriptions
  why: An update arrives outside any call, so nothing would decide it or record it.
  2025-11-25: [resources-subscribe, resources-unsubscribe]

- what: A server's word that its lists have changed
  why: Clients are listed what a person pinned. They are told when that changes, and not when the server does.
  2026-07-28:
    - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
    - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription
