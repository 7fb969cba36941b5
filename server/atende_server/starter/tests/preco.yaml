# A scenario: what a person says, and what must be true of each reply. `atende test` plays every file here.
channel: Site
turns:
  - say: Quanto custa a garrafa térmica?
    expect: {contains: ["89,90|89,9"], handoff: false}
