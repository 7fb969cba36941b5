"""A turn's reply while PostgreSQL takes every query and answers none."""

import grpc
import pytest

from atende.v1 import turns_pb2, turns_pb2_grpc
from tests.e2e.test_turns import Shop, words
from tests.standins.proxy import LossyProxy
from tests.standins.replies import small_talk


@pytest.mark.slow
def test_a_turn_times_out_while_the_database_is_silent_and_is_answered_when_sent_again(
    postgres, start_server, provider
):
    with LossyProxy(postgres.port) as proxy:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{proxy.server_address[1]}/")
        server = start_server(ATENDE_DATABASE_URL=url)
        shop = Shop(server).with_agent()
        shop.http.timeout = 20  # Under the time for which a query is waited on.
        request = turns_pb2.TakeTurnRequest(
            channel_id=shop.channel,
            turn_id="trn_1",
            input_id="native",
            conversation={"key": "bia", "channel": "whatsapp"},
            user={"ref": "usr_bia"},
            input={"parts": [{"type": "text", "text": "Oi"}]},
            deadline_ms=1000,
            trace={"execution_id": "exec_1"},
            interaction="multi_turn",
        )
        with proxy.frozen(), grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
            reply = shop.say("Oi", id="first", deadline=2000)
            key = [("authorization", f"Bearer {shop.tenant.token}")]
            native = turns_pb2_grpc.TurnServiceStub(channel).TakeTurn(request, metadata=key, timeout=20)

        assert (reply["status"], reply["error"]["retryable"], native.status) == ("timed_out", True, "timed_out")
        provider.script(small_talk("Olá!"))
        assert words(shop.say("Oi", id="first")) == "Olá!"
