# The edge: one port that speaks JSON and native gRPC, in front of the gRPC server.
# `atende serve` and `atende envoy-config` fill in the listener's address, the servers', and the list of services.
# Run Envoy from the folder that holds this file and atende.pb.
static_resources:
  listeners:
    - name: atende
      address: $listener
      enable_reuse_port: false  # or a second server would take half of this one's calls
      tcp_backlog_size: 4096
      filter_chains:
        - filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: atende
                use_remote_address: true  # no caller is trusted with x-envoy-* headers, or to choose its x-request-id
                normalize_path: true
                merge_slashes: true
                request_headers_timeout: 30s
                request_timeout: 300s
                stream_idle_timeout: 3600s  # a run on the embedded model can be silent for minutes

                route_config:
                  request_headers_to_add:
                    # gRPC hides the Host from the server, and --local must check it.
                    - header: {key: x-atende-host, value: "%REQ(:authority)%"}
                      append_action: OVERWRITE_IF_EXISTS_OR_ADD
                  virtual_hosts:
                    - name: atende
                      domains: ["*"]
                      retry_policy: $retry_policy
                      routes:
                        - name: native gRPC
                          match: {prefix: /, grpc: {}}
                          route: &to_server {cluster: atende, timeout: 3600s}
                          request_headers_to_remove: [x-atende-null]
                          typed_per_filter_config:
                            replies: &disabled
                              "@type": type.googleapis.com/envoy.config.route.v3.FilterConfig
                              disabled: true
                            size: *disabled
                            surrogates: *disabled
                            json: *disabled

                        - name: uploads
                          match: {safe_regex: {regex: "/ai/(documents(/.*)?|collections/[^/]+/import)"}}
                          route: *to_server
                          # Protobuf cannot print null. The server writes this one-time marker instead, for Lua to replace.
                          request_headers_to_add: &null_marker
                            - header: {key: x-atende-null, value: "%REQ(x-request-id)%"}
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          response_headers_to_add: *null_marker
                          typed_per_filter_config:
                            size:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.BufferPerRoute
                              buffer: {max_request_bytes: &largest_upload 36700160}  # 25 MiB in base64, and its fields
                            json: &snake_case
                              "@type": type.googleapis.com/envoy.extensions.filters.http.grpc_json_transcoder.v3.GrpcJsonTranscoder
                              proto_descriptor: atende.pb
                              services: &services $services
                              print_options: {always_print_primitive_fields: true, preserve_proto_field_names: true}
                              match_incoming_request_route: true
                              ignore_unknown_query_parameters: true
                              request_validation_options: &refusals
                                reject_unknown_method: true
                                reject_unknown_query_parameters: true  # with the above: only a known one's bad value
                                reject_binding_body_field_collisions: true  # or an id in the body overrides the path's
                              max_request_body_size: *largest_upload
                              max_response_body_size: &largest_reply 134217728

                        - name: attachments
                          match: {prefix: /ai/attachments/}
                          route: *to_server
                          request_headers_to_add: *null_marker  # but not on the reply, so Lua leaves the file alone
                          typed_per_filter_config: {json: *snake_case}

                        - name: management
                          match: {prefix: /ai/}
                          route: *to_server
                          request_headers_to_add: *null_marker
                          response_headers_to_add: *null_marker
                          typed_per_filter_config: {json: *snake_case}

                        - name: Evolution API
                          match: {prefix: /hooks/, headers: [{name: x-atende-secret, present_match: true}]}
                          route: *to_server
                          request_headers_to_add: *null_marker
                          response_headers_to_add: &hook_headers
                            - header: {key: x-atende-unavailable, value: "500"}  # Chatwoot does not retry a 503
                            - header: {key: x-content-type-options, value: nosniff}  # a challenge is never a page
                          typed_per_filter_config:
                            size:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.BufferPerRoute
                              buffer: {max_request_bytes: 26214400}  # it can put a file in the body
                            surrogates: *disabled

                        - name: connectors
                          match: {prefix: /hooks/}
                          route: *to_server
                          request_headers_to_add: *null_marker
                          response_headers_to_add: *hook_headers
                          typed_per_filter_config:
                            size:
                              "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.BufferPerRoute
                              buffer: {max_request_bytes: 4194304}  # Meta sends 3 MB at most
                            surrogates: *disabled  # a signature is of the very bytes

                        - name: downloads and turns
                          match: {safe_regex: {regex: "/(files|turns)/.*"}}
                          route: *to_server
                          request_headers_to_add: *null_marker  # but not on the reply, so Lua leaves the body alone

                        - name: console
                          match: {path_separated_prefix: /console}
                          route: *to_server
                          request_headers_to_add: *null_marker
                          response_headers_to_add:
                            - header:
                                key: content-security-policy
                                value: >-
                                  default-src 'none'; script-src 'self'; style-src 'self';
                                  img-src 'self' blob: https:; media-src blob: https:;
                                  connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';
                                  require-trusted-types-for 'script'
                            - header: {key: x-content-type-options, value: nosniff}
                            - header: {key: referrer-policy, value: same-origin}
                            - header: {key: cache-control, value: no-cache}  # or an upgrade would mix versions

                        - name: engine
                          match: {prefix: /}
                          route: *to_server
                          request_headers_to_add: *null_marker
                          response_headers_to_add: *null_marker

                http_filters:
                  # What gRPC cannot say: the statuses 201 and 422, our error body, and null.
                  - name: replies
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                      default_source_code:
                        inline_string: |
                          local STOPPED = '{"error":{"code":"unavailable","message":"the server did not finish the call"}}'

                          local function take(headers, name)
                            local value = headers:get(name)
                            headers:remove(name)
                            return value
                          end

                          local function restore_nulls(body, pattern)
                            local text, count = body:getBytes(0, body:length()):gsub(pattern, "null")
                            if count > 0 then body:setBytes(text) end
                          end

                          function envoy_on_response(reply)
                            local headers = reply:headers()
                            local status, failure = take(headers, "x-atende-status"), take(headers, "x-atende-error")
                            local marker, outcome = take(headers, "x-atende-null"), take(headers, "grpc-status")
                            for _, name in ipairs({"grpc-message", "grpc-status-details-bin", "grpc-accept-encoding"}) do
                              headers:remove(name)
                            end
                            if outcome and outcome ~= "0" and not failure then status, failure = "503", STOPPED end
                            local unavailable = take(headers, "x-atende-unavailable")
                            if unavailable and (status or headers:get(":status")) == "503" then status = unavailable end
                            if status then headers:replace(":status", status) end
                            if status == "401" then headers:replace("www-authenticate", "Bearer") end

                            if failure then
                              headers:replace("content-type", "application/json")
                              headers:replace("content-length", #failure)
                              reply:body(true):setBytes(failure)
                            elseif marker then
                              local pattern = '"' .. marker:gsub("%-", "%%-") .. '"'
                              if headers:get("content-type") == "text/event-stream" then
                                for events in reply:bodyChunks() do restore_nulls(events, pattern) end
                              else
                                restore_nulls(reply:body(true), pattern)
                              end
                            end
                          end
                  - name: size
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                      max_request_bytes: 1048576
                  # JavaScript leaves half an emoji where it cuts a text, and protobuf would refuse the whole body.
                  # Each becomes U+FFFD, which is as long.
                  - name: surrogates
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                      default_source_code:
                        inline_string: |
                          local function has(text, part) return text:find(part, 1, true) end

                          local function mend_escapes(text)
                            local pieces, copied, at = {}, 0, has(text, "\\")
                            for _ = 1, 2 ^ 19 do  -- all that fit in 1 MiB, so that no upload holds Envoy up for long
                              if not at then break end
                              local width = 2
                              if text:byte(at + 1) == 117 and text:find("^[dD][89a-fA-F]%x%x", at + 2) then  -- \u
                                if text:find("^.[89abAB]..\\u[dD][c-fC-F]", at + 2) then
                                  width = 12
                                else
                                  pieces[#pieces + 1], copied = text:sub(copied + 1, at), at + 5
                                end
                              end
                              at = text:find("\\", at + width, true)
                            end
                            pieces[#pieces + 1] = text:sub(copied + 1)
                            return table.concat(pieces, "ufffd")
                          end

                          function envoy_on_request(request)
                            local body = request:body()
                            if not body then return end
                            local sent = body:getBytes(0, body:length())
                            local text = sent
                            if has(text, "\\ud") or has(text, "\\uD") then text = mend_escapes(text) end
                            if has(text, "\237") then text = text:gsub("\237[\160-\191][\128-\191]", "\239\191\189") end
                            if text ~= sent then body:setBytes(text) end
                          end
                  - name: json
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.grpc_json_transcoder.v3.GrpcJsonTranscoder
                      proto_descriptor: atende.pb
                      services: *services
                      print_options: {always_print_primitive_fields: true, stream_sse_style_delimited: true}
                      match_incoming_request_route: true
                      ignore_unknown_query_parameters: true
                      request_validation_options: *refusals
                      max_request_body_size: *largest_upload
                      max_response_body_size: *largest_reply
                  - name: router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      suppress_envoy_headers: true

                # What Envoy itself refuses has the same shape as the server's errors.
                local_reply_config:
                  mappers:
                    - filter: {status_code_filter: {comparison: {op: EQ, value: {default_value: 404}}}}
                      body_format_override:
                        json_format: {error: {code: not_found, message: no such route}}
                    - filter:
                        or_filter:
                          filters:
                            - status_code_filter: {comparison: {op: EQ, value: {default_value: 413}}}
                            - status_code_filter: {comparison: {op: EQ, value: {default_value: 431}}}
                      body_format_override:
                        json_format:
                          error: {code: too_large, message: "a body is at most 1 MiB, a webhook 4 MiB, a file 25 MiB, and headers 60 KiB"}
                    - filter: {status_code_filter: {comparison: {op: LE, value: {default_value: 499}}}}
                      status_code: 422
                      body_format_override:
                        json_format: {error: {code: invalid, message: "the request cannot be read. %LOCAL_REPLY_BODY%"}}
                    - filter: {status_code_filter: {comparison: {op: GE, value: {default_value: 500}}}}
                      status_code: 503
                      body_format_override:
                        json_format: {error: {code: unavailable, message: the server did not finish the call}}

  clusters:
    - name: atende
      connect_timeout: 5s
      type: $discovery
      dns_lookup_family: V4_PREFERRED
      lb_policy: LEAST_REQUEST
      health_checks: $health_checks
      common_lb_config:
        healthy_panic_threshold: {value: 0}  # or with most replicas down, the dead get calls again
        update_merge_window: 0s  # or a change of health is acted on up to a second late
      load_assignment:
        cluster_name: atende
        endpoints:
          - lb_endpoints: $endpoints
      # The server limits each customer's calls. Envoy's default would let one customer use up everybody's.
      circuit_breakers:
        thresholds: [{max_requests: 100000, max_pending_requests: 100000}]
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
