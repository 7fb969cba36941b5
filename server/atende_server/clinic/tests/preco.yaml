# A scenario: what a person says, and what must be true of each reply. `atende test` plays every file here.
now: 2027-01-04T10:00
turns:
  - say: Quanto custa a vacina antirrábica?
    expect: {contains: ["85"], handoff: false}
