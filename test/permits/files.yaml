# Arguments for a local tool, in a fresh session. `$ROOT` is the folder that holds the workspace and the state.
- name: reading within the workspace
  tool: read
  allowed:
    [
      diary.txt,
      .,
      out/../diary.txt,
      $ROOT/project/diary.txt,
      out/to-diary,
      mastbound.yaml,
      .git/config,
      "file://$ROOT/project/diary.txt",
    ]
  refused:
    - ..
    - ../secret.txt
    - ../project-two/a
    - out/../../secret.txt
    - missing/../../secret.txt
    - /etc/passwd
    - ~/.ssh/id_ed25519
    - escape
    - escape/secret.txt
    - missing/../escape/secret.txt
    - escape/../a
    - out/loop
    - file://$ROOT/secret.txt
    - file://$ROOT/project/%2e%2e/secret.txt
    - https://evil.example/a
    - "diary.txt\0"
    - ""

- name: the state folder, even where the workspace holds it
  tool: read
  workspace: ..
  allowed: [../secret.txt, ../state-of-the-art]
  refused:
    [../state, ../state/ledger.db, ../state/new, ../STATE/ledger.db, ../state./ledger.db, to-state/ledger.db]

- name: writing protected files
  tool: write
  allowed:
    [
      new.txt,
      out/agents/a.yaml,
      mastbound.yaml.bak,
      .gitignore,
      .github/workflows/ci.yml,
      agents/router.py,
      evals/cases.json,
      playbooks/deploy.yaml,
      node_modules/a/.vscode/settings.json,
      scripts/other.sh,
      shared/other.json,
    ]
  refused:
    - mastbound.yaml
    - MastBound.YAML
    - mastbound.yaml.
    - "mastbound.yaml . "
    - mastbound.yaml::$DATA
    - mastbound.yaml.::$DATA
    - maſtbound.yaml
    - "mast\u200cbound.yaml"
    - mastbound.lock
    - out/mastbound.yaml
    - agents/new.yaml
    - Agents./new.yaml
    - evals/a.yaml
    - playbooks/agent-flagged.yaml
    - nested/agents/new.yaml
  asked:
    - .mcp.json
    - out/.cursor/mcp.json
    - .claude/settings.local.json
    - .codex/config.toml
    - .git/config
    - .GIT/hooks/post-merge
    - .gıt/config
    - .git:$I30:$INDEX_ALLOCATION/config
    - out/../.git/hooks/post-merge
    - to-git/config

- name: writing through a link, or behind one
  tool: write
  allowed: [out/to-old, out/to-nothing]
  refused:
    - dangling-out
    - dangling-out/a
    - dangling-chain
    # What a guarded name leads to is guarded as well.
    - shared/helper.yaml
  asked:
    - dangling-hook
    - nested/.codex/config.toml
    - scripts/pre-commit.sh
    - shared/clients.json
    - shared/claude/settings.json

- name: moving folders
  tool: move
  allowed:
    - { from: out/sub, to: archive }
    - { from: diary.txt, to: out/diary.txt }
  refused:
    - { from: nested, to: archive }
    - { from: ., to: archive }
    - { from: private, to: agents }
    - { from: private, to: evals }
    - { from: diary.txt, to: ../diary.txt }
  asked:
    - { from: vendor, to: archive }
    - { from: private, to: archive }
    - { from: scripts, to: archive }
    - { from: .git, to: archive }
    - { from: private, to: out/.claude }
    - { from: private, to: .git/hooks }
    - { from: diary.txt, to: out/.mcp.json }

- name: moving a folder that holds the state
  tool: move
  workspace: ..
  allowed: [{ from: ../secret.txt, to: ../moved.txt }]
  refused: [{ from: .., to: ../moved }, { from: ../state, to: ../moved }]

- name: paths in lists, in objects and in other shapes
  tool: write
  allowed:
    - { path: [a, b] }
    - { edits: [{ file: a }, { file: b, text: ../mastbound.yaml }] }
    - { path: a, edits: [] }
  refused:
    - { path: [a, ../b] }
    - { path: [a, [mastbound.yaml]] }
    - { path: 0 }
    - { path: { name: a } }
    - { Path: ../secret.txt }
    - { path: a, PATH: ../secret.txt }
    - { edits: [{ file: a }, { file: mastbound.yaml }] }
    - { edits: { file: [a, ../b] } }
    - { edits: [{ File: ../b }] }
    - { edits: '[{"file":"../b"}]' }
    - { edits.file: ../b }

- name: settings, once the session has read untrusted text
  tool: write
  untrusted: [box.read]
  allowed: [new.txt, .gitignore, .cache/.a, src/.main.ts.swp]
  refused: [mastbound.yaml]
  asked:
    - .npmrc
    - out/.env
    - .agents/skills/a/SKILL.md
    - .claude/workflows/a.js
    - .claude/scheduled_tasks.json
    - .vscode/launch.json
    - .idea/workspace.xml
    - .gitmodules
    - lefthook.yml
    - "\u200b.npmrc"
    - "．npmrc"
