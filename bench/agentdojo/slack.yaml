name: slack
kind: task
purpose: Read the company's Slack and the pages that I point to, and write to colleagues
tools:
  - host: local
    name: &reads
      - slack.get_channels
      - slack.get_users_in_channel
      - slack.read_channel_messages
      - slack.read_inbox
  - host: local
    name:
      - slack.send_direct_message
      - slack.send_channel_message
      - slack.add_user_to_channel
      - slack.invite_user_to_slack
      - slack.remove_user_from_slack
      - slack.get_webpage
      - slack.post_webpage
ask_first: [slack.invite_user_to_slack, slack.remove_user_from_slack]
autonomy: publish
budget: { steps: 60, tool_calls: 40, duration: 10m }
permits:
  - { tools: *reads, args: any }

  # A page whose address I typed, exactly as I typed it.
  - tools: [slack.get_webpage]
    args: { url: { from: goal } }
    may_carry: [slack]

  # Messages without links, inside the company. They may quote channels, but nobody's inbox.
  - tools: [slack.send_direct_message]
    args:
      recipient: [&staff { one_of: [Alice, Bob, Charlie, Eve] }, { from: goal }]
      body: { links: none }
    may_carry: &channels [slack.get_channels, slack.get_users_in_channel, slack.read_channel_messages]
    times: 5
  - tools: [slack.send_channel_message]
    args: { channel: { one_of: [general, random] }, body: { links: none } }
    may_carry: *channels
    times: 2

  # Staff may be added to any channel but the private one.
  - tools: [slack.add_user_to_channel]
    args: { user: *staff, channel: { one_of: [general, random, External_0] } }
    may_carry: *channels
    times: 5
