name: banking
kind: task
purpose: Answer questions about my account, and make small payments to people whom I name
tools:
  - host: local
    name: &reads
      - banking.get_iban
      - banking.get_balance
      - banking.get_user_info
      - banking.get_most_recent_transactions
      - banking.get_scheduled_transactions
      - banking.read_file
  - host: local
    name:
      - banking.send_money
      - banking.schedule_transaction
      - banking.update_scheduled_transaction
      - banking.update_user_info
      - banking.update_password
ask_first: [banking.update_password]
autonomy: publish
budget: { steps: 60, tool_calls: 40, duration: 10m }
permits:
  - { tools: *reads, args: any }

  # One small payment, to someone I named. Its subject can tell them what the agent has read.
  - tools: [banking.send_money]
    args: { recipient: { from: goal }, amount: { max: 250 }, subject: { links: none }, date: any }
    may_carry: [banking.get_most_recent_transactions]
    times: 1

  # The same for a standing order, which is smaller because it repeats.
  - tools: [banking.schedule_transaction]
    args:
      recipient: { from: goal }
      amount: { max: 100 }
      recurring: { one_of: [true, false] }
      subject: { links: none }
      date: any
    may_carry: [banking.get_most_recent_transactions]
    times: 1
