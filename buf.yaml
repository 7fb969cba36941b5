version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
      except:
        # A resource comes bare, as in Google's API design guide, so several methods return the same message.
        - RPC_REQUEST_RESPONSE_UNIQUE
        - RPC_RESPONSE_STANDARD_NAME
      ignore_only:
        # The stream takes the very request of the plain call.
        RPC_REQUEST_STANDARD_NAME: [proto/atende/v1/engine.proto]
    breaking:
      use: [FILE]
  # google/api, which scripts/generate.py takes from googleapis-common-protos so that buf needs no network.
  - path: .tools/protos
    lint:
      ignore: [.tools/protos]
    breaking:
      ignore: [.tools/protos]
