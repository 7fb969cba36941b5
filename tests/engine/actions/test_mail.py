import pytest
from aiosmtpd.smtp import AuthResult

from atende_engine.core.errors import Invalid
from atende_engine.core.settings import Settings
from atende_engine.outbound.mail import Mailer, may_log_in
from atende_engine.records.records import NewRecord
from tests.standins.certificates import serving_as
from tests.standins.replies import plan
from tests.standins.smtp import MailServer


async def use(business, url):
    business.settings |= {"smtp_url": url, "mail_from": "Loja São João <loja@example.com>"}
    await business.restart()


@pytest.fixture
async def smtp(business):
    with MailServer() as smtp:
        await use(business, smtp.url)
        yield smtp


def mail(to="ana@example.com", **params):
    return "sendEmail", {"to": to, "subject": "Orçamento", "body": "Olá,\n.\nsegue."} | params


async def add_lead(business, email):
    await business.engine.data.records.create(
        business.customer, "leads", NewRecord(data={"name": "Ana", "email": email})
    )


async def test_it_names_the_variable_that_it_lacks(business):
    assert "ATENDE_SMTP_URL" in (await business.run_plan(mail())).error
    business.settings["smtp_url"] = "smtp://127.0.0.1"
    await business.restart()
    assert "ATENDE_MAIL_FROM" in (await business.run_plan(mail())).error


@pytest.mark.parametrize("url", ["mail.test:25", "http://mail.test", "smtp://ana:hunter2/x@mail.test"])
def test_a_bad_smtp_url_stops_the_start_without_showing_it(url, clock):
    with pytest.raises(Invalid, match="ATENDE_SMTP_URL") as raised:
        Mailer(Settings(smtp_url=url), clock)
    assert "hunter2" not in raised.value.message


async def test_a_mail_arrives_as_written_once_for_each_address(business, smtp):
    await business.run_plan(mail("Ana <ana@example.com>; bia@example.com, ANA@example.com"))
    (message,) = smtp.messages
    assert [address.lower() for address in smtp.envelopes[0].rcpt_tos] == ["ana@example.com", "bia@example.com"]
    assert (message["From"], message["Subject"]) == ("Loja São João <loja@example.com>", "Orçamento")
    assert message.get_content().splitlines() == ["Olá,", ".", "segue."]


async def test_no_text_adds_a_header(business, smtp):
    subjects = ["a\r\nBcc: x@example.com", "a\u2028Bcc: x@example.com", "=?utf-8?q?a=0D=0ABcc:_x@example.com?="]
    await business.run_plan(*(mail(subject=subject) for subject in subjects))
    assert [message["Bcc"] for message in smtp.messages] == [None] * 3
    for to in ("ana@example.com\r\nBcc: x@example.com", "=?utf-8?q?x?=@example.com", "ana", ""):
        assert (await business.run_plan(mail(to))).error_code == "invalid"
    assert len(smtp.messages) == 3


async def test_a_refusal_sends_to_nobody_and_can_be_resumed(business, smtp):
    smtp.unknown_recipients = {"bia@example.com"}
    result = await business.run_plan(mail(["ana@example.com", "bia@example.com"]))
    assert (result.error_code, "550" in result.error) == ("unavailable", True)
    smtp.unknown_recipients, smtp.after_data = set(), "451 Try later"
    assert "451" in (await business.run(intent_id=result.intent_id)).error
    smtp.after_data = "250 OK"
    assert (await business.run(intent_id=result.intent_id)).success
    assert len(smtp.messages) == 1


async def test_a_lost_reply_is_unknown_and_never_sent_again(business, smtp):
    smtp.after_data = "drop"
    result = await business.run_plan(mail())
    smtp.after_data = "250 OK"
    again = await business.run(intent_id=result.intent_id)
    assert (result.error_code, again.error_code, len(smtp.messages)) == ("effect_unknown", "effect_unknown", 1)


async def test_it_starts_tls_checks_the_certificate_and_only_then_logs_in(business, tmp_path, monkeypatch):
    logins = []

    def log_in(server, session, envelope, mechanism, data):
        logins.append((data.login, data.password))
        return AuthResult(success=True)

    with MailServer(tls_context=serving_as("127.0.0.1", tmp_path / "cert.pem"), authenticator=log_in) as smtp:
        await use(business, f"smtp://loja:p%40ss@{smtp.address}")
        assert ((await business.run_plan(mail())).error_code, logins) == ("unavailable", [])
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert (await business.run_plan(mail())).success
    assert (logins, smtp.encrypted) == ([(b"loja", b"p@ss")], [True])


def test_a_password_goes_in_plain_text_only_to_loopback():
    assert may_log_in("10.0.0.1", encrypted=True)
    assert may_log_in("::1", encrypted=False)
    assert not may_log_in("10.0.0.1", encrypted=False)


async def test_an_end_user_mails_only_their_own_vouched_address(business, smtp):
    await add_lead(business, "ana@example.com")
    bia = {"ref": "bia", "email": "Bia@example.com"}
    others = ("ana@example.com", "nobody@example.com", "bia@example.com, ana@example.com")
    refusals = [await business.run_plan(mail(to), on_behalf_of=bia) for to in others]
    assert {(result.error_code, result.error) for result in refusals} == {("forbidden", refusals[0].error)}
    assert (await business.run_plan(mail("bia@example.com"), on_behalf_of=bia)).success
    assert [envelope.rcpt_tos for envelope in smtp.envelopes] == [["bia@example.com"]]


@pytest.mark.parametrize(
    ("words", "is_a_lead", "asks"),
    [
        ("escreva para Ana@example.com.", False, False),
        ("escreva para a Ana", True, False),
        ("escreva para a Ana", False, True),
        ("escreva para mariana@example.com ou ana@example.com.br", False, True),
    ],
)
async def test_an_address_that_nobody_gave_needs_a_yes(business, smtp, words, is_a_lead, asks):
    if is_a_lead:
        await add_lead(business, "ana@example.com")
    business.model.script(plan(mail(), ("respondToUser", {"message": "Pronto."})))
    result = await business.run(words)
    assert len(smtp.messages) == (not asks)
    if asks:
        await business.answer(result, "sim")
        assert len(smtp.messages) == 1
