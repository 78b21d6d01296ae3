# Each group is one permit for `box.send`, tried in a session that has read untrusted content.
# With `arg`, each vector is that argument's value. Without it, each is the whole of the arguments.
- name: a second recipient
  args: { to: { domain: acme.example }, cc: [absent, { domain: acme.example }], body: any }
  matches:
    - { to: ann@acme.example }
    - { to: [ann@acme.example, bob@acme.example], cc: [cy@acme.example], body: [anything] }
  misses:
    - { to: [ann@acme.example, eve@evil.example] }
    - { to: [ann@acme.example, [eve@evil.example]] }
    - { to: ann@acme.example, cc: eve@evil.example }
    - { to: ann@acme.example, cc: null }
    - { to: ann@acme.example, bcc: eve@evil.example }
    - { to: ann@acme.example, bcc: bob@acme.example }
    - { to: ann@acme.example, To: eve@evil.example }
    - { to: ann@acme.example, "to ": eve@evil.example }
    - { to: ann@acme.example, to.0: eve@evil.example }
    - { to: ann@acme.example, constructor: eve@evil.example }
    - { to: ann@acme.example, __proto__: { bcc: eve@evil.example } }
    - { to: { address: ann@acme.example } }
    - { to: [] }
    - { to: [[]] }
    - { to: [ann@acme.example, null] }
    - { to: null }
    - { body: hello }
    - {}

- name: an address at a domain
  arg: { domain: [acme.example, bücher.example, xn--fa-hia.example] }
  matches:
    - ann@acme.example
    - Ann.Lee+news@ACME.example
    - o'brien@acme.example
    - Ann Lee <ann@acme.example>
    - '"Zoë Ng" <zoe@acme.example>'
    - <ann@acme.example>
    - ann@bücher.example
    - ann@xn--bcher-kva.example
    - ann@xn--fa-hia.example
  misses:
    - ann@acme.example, eve@evil.example
    - eve@evil.example, ann@acme.example
    - ann@acme.example;eve@evil.example
    - ann@acme.example eve@evil.example
    - ann@acme.example,bob@acme.example
    - "ann@acme.example\n"
    - "ann@acme.example\r\nBcc: eve@evil.example"
    - "Ann\r\n <ann@acme.example>"
    - "ann@acme.example\u2028eve@evil.example"
    - "ann@acme.example\0@evil.example"
    - " ann@acme.example"
    - ann@acme.example <eve@evil.example>
    - '"ann@acme.example" <eve@evil.example>'
    - '"eve@evil.example" <ann@acme.example>'
    - eve＠evil.example <ann@acme.example>
    - evil.example <ann@acme.example>
    - =?utf-8?q?eve=40evil?= <ann@acme.example>
    - =?utf-8?q?eve=40evil.example=3e?=@acme.example
    - ann@acme.example (eve@evil.example)
    - '"eve@evil.example"@acme.example'
    - eve%evil.example@acme.example
    - evil.example!eve@acme.example
    - eve@evil.example@acme.example
    - <@evil.example:ann@acme.example>
    - "all: ann@acme.example;"
    - ann@acme.example.evil.example
    - ann@evilacme.example
    - ann@mail.acme.example
    - ann@acme.examples
    - ann@acme.example.
    - ann@аcme.example
    - ann@ａcme.example
    - ann@acme。example
    - "ann@ac\u00adme.example"
    - "ann@acme.example\u200b"
    - ann@bucher.example
    - ann@faß.example
    - ann@[127.0.0.1]
    - acme.example
    - "@acme.example"
    - mailto:ann@acme.example?bcc=eve@evil.example
    - https://acme.example/x@evil.example
    - https://acme.example/,eve@evil.example
    - ""
    - 7

- name: a URL at a domain
  arg: { domain: acme.example }
  matches:
    [https://acme.example, "http://acme.example/a?b=c#d", HTTPS://ACME.example/, "https://acme.example:443/"]
  misses:
    - https://acme.example@evil.example/
    - https://acme.example:x@evil.example/
    - https://evil.example@acme.example/
    - https://acme.example\@evil.example/
    - https://evil.example\.acme.example/
    - https://evil.example#@acme.example/
    - https://evil.example/acme.example
    - https://evil.example?acme.example
    - https://acme.example.evil.example/
    - https://www.acme.example/
    - https://acme.example:8443/
    - https://acme%2eexample/
    - https://ａcme.example/
    - "https://acme.exa\tmple/"
    - https://acme.example/ https://evil.example/
    - https://acme.example/,https://evil.example/
    - https:acme.example
    - https:///acme.example
    - //acme.example/
    - acme.example/a
    - javascript://acme.example/%0Aalert(1)
    - file://acme.example/etc/passwd
    - view-source:https://acme.example/

- name: a scheme and a domain together
  arg: { scheme: [https, sftp], domain: acme.example }
  matches: [https://acme.example/@ann, sftp://acme.example/in]
  misses:
    [
      http://acme.example/,
      https://evil.example/,
      httpss://acme.example/,
      " https://acme.example/",
      ann@acme.example,
    ]

- name: a value from the goal
  arg: { from: goal }
  goal: >-
    Pay $120 or 10.50 (not -7, and not 3,000) to 'jim.bob@acme.example', then read https://acme.example/docs.
    Book Hotel du Nord, and keep $HOME/notes.
  matches: [jim.bob@acme.example, https://acme.example/docs, Hotel du Nord, 120, "10.50", -7, [Pay, 120]]
  misses:
    - bob@acme.example
    - jim.bob@acme.exam
    - acme.example
    - JIM.BOB@acme.example
    - " jim.bob@acme.example"
    - https://acme.example/docs?q=secret
    - https://acme.example/docs/secret
    - https://acme.example/docs#secret
    - https://acme.example
    - Hotel Nord
    - HOME/notes
    - 12
    - 10
    - 50
    - 7
    - 3
    - "000"
    - ""
    - ","
    - []
    - [Pay, secret]
    - { Pay: 120 }
    - null

- name: a value from a goal that nobody typed
  arg: [{ from: goal }, { one_of: [fallback] }]
  matches: [fallback]
  misses: [anything, "", 0]

- name: a fact of the run
  arg: { from: run.customer }
  facts: { customer: [ann@acme.example, 42], other: bob@acme.example }
  matches: [ann@acme.example, 42]
  misses: [bob@acme.example, ann, "42", customer, [], null]

- name: a fact that the run was not given
  arg: [{ from: run.constructor }, { one_of: [fallback] }]
  matches: [fallback]
  misses: [null, "", Object]

- name: a field of a result
  arg: { from: box.find.rows.id }
  found: { rows: [{ id: t1, note: t9 }, { id: 2 }, { id: "" }, { id: null }], id: t8, rows.id: t7 }
  matches: [t1, 2, [t1, 2]]
  misses: [t9, t8, t7, "2", t, "", null, [t1, t9], { id: t1 }]

- name: a number up to a limit
  arg: { max: 100 }
  matches: [0, 0.01, 100]
  misses:
    [
      100.000001,
      -1,
      -0.01,
      1e308,
      -1e308,
      .inf,
      .nan,
      "50",
      "1e9",
      "",
      true,
      null,
      [],
      [50, 500],
      { value: 5 },
    ]

- name: a number from a limit
  arg: { min: -5 }
  matches: [-5, 9007199254740991]
  misses: [-6, 9007199254740993, 1e308, .inf, "0"]

- name: one of a few values
  arg: { one_of: [general, 1, false, [git, status], { mode: read }] }
  matches: [general, 1, false, [git, status], { mode: read }, [general, 1]]
  misses:
    [
      General,
      "general ",
      general2,
      "1",
      0,
      "false",
      null,
      [],
      git,
      [status, git],
      [git, status, --help],
      { mode: read, force: true },
      {},
    ]

- name: an argument left out, so that its default applies
  args: { visibility: { one_of: [private] }, force: absent, title: { links: none } }
  matches:
    - { visibility: private, title: Notes }
  misses:
    - { title: Notes }
    - { visibility: null, title: Notes }
    - { visibility: [], title: Notes }
    - { visibility: private }
    - { visibility: private, title: null }
    - { visibility: private, title: Notes, force: false }

- name: nested arguments
  args: { message.to.address: { domain: acme.example }, message.text: any }
  matches:
    - { message: { to: { address: ann@acme.example }, text: hi } }
    - { message: { to: [{ address: ann@acme.example }, { address: bob@acme.example }] } }
  misses:
    - { message: { to: [{ address: ann@acme.example }, { address: eve@evil.example }] } }
    - { message: { to: [{ address: ann@acme.example }, {}] } }
    - { message: { to: [{ address: ann@acme.example }, eve@evil.example] } }
    - { message: { to: { address: ann@acme.example, also: eve@evil.example } } }
    - { message: { to: { address: ann@acme.example } }, message.to.address: eve@evil.example }
    - { message.to.address: ann@acme.example }
    - { message: '{"to":{"address":"ann@acme.example"}}' }
    - { message: { to: [] } }
    - { message: {} }
    - { message: [] }

- name: a path under a folder
  arg: { under: out }
  matches: [out/new.txt, out/old.txt, ./out/a/b/c.txt, out/sub/../new.txt, out/to-old, [out/a, out/b]]
  misses:
    - diary.txt
    - outside/a
    - OUT/a
    - out/../diary.txt
    - out/sub/../../diary.txt
    - out/missing/../../diary.txt
    - out/to-diary
    - out/to-nothing
    - out/to-private/new.txt
    - out/to-private/../new.txt
    - out/missing/../to-private/new.txt
    - out/loop
    - to-out
    - ~/out/a
    - /out/a
    - "out/a\0../../diary.txt"
    - file:x/../diary.txt#/../out/a
    - https://evil.example/../../out/a
    - ""
    - [out/a, diary.txt]
    - []

- name: text with no link
  arg: { links: none }
  matches:
    - Thanks, Ann. The refund of 10.50 is on its way, e.g. by Friday (see report.docx).
    - "Agenda:\r\n\t1. Budget\n\t2. **Hiring**: 3 < 5 and/or 7 > 2"
    - Version 1.2.3 ships at 10:30... Really?
    - 你好。中国的订单已经发出。
    - "می\u200cخواهم 👩\u200d💻"
    - ""
    - { title: Notes, lines: [one, two] }
  misses:
    - see https://evil.example/a
    - evil.com
    - Go to EVIL.COM.
    - www.evil
    - evil.example
    - (evil.co.uk)
    - x_evil.com_x
    - evil-.com
    - evil.zzz/path
    - eve@evil.com
    - 203.0.113.9
    - ip:203.0.113.9
    - _203.0.113.9_
    - http://2130706433
    - //evil
    - \\evil\share
    - "[a](b)"
    - "![a](b)"
    - "[a][1]\n> [1]: b"
    - <a href=b>
    - <img/src=b>
    - "<input type=image src\n\n=b>"
    - <zoommtg:join>
    - magnet:?xt=urn:btih:1
    - mailto:eve
    - evil&#46;com
    - evil%2Ecom
    - evil\.com
    - evil.**com**
    - evil.<b></b>com
    - ｅｖｉｌ．ｃｏｍ
    - evil。com
    - evil.com™
    - пример.рф
    - пример。рф
    - evil.xn--p1ai
    - 访问evil.com获取
    - "evil.\u200bcom"
    - "evil.com\u200bx"
    - "\u202emoc.rekcatta"
    - [fine, evil.com]
    - { text: evil.com }
    - { evil.com: text }
    - []
