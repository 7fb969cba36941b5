"""What a large import costs another customer and the server's memory, and whether one survives edits and `kill -9`."""

import argparse
import base64
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2

from atende_engine.core.types import Json
from benchmarks.installation import Installation
from benchmarks.records import phone
from tests.standins.postgres import Cluster


def leads(rows: int) -> str:
    lines = (f"Maria Souza {n};{phone(n)};maria.souza{n}@example.com;Rua das Flores, {n % 999}\n" for n in range(rows))
    return "Nome;Telefone;E-mail;Endereço\n" + "".join(lines)


def tickets(rows: int, subject: str) -> str:
    return "Protocolo;Assunto\n" + "".join(f"2026-{n:06};{subject} {n}\n" for n in range(rows))


def load(http: httpx2.Client, name: str, text: str, **options: str) -> Json:
    body = {"filename": f"{name}.csv", "content": base64.b64encode(text.encode()).decode(), **options}
    answer: Json = http.post(f"/ai/collections/{name}/import", json=body, timeout=600).raise_for_status().json()
    return answer


def during(work: Callable[[], Json], chore: Callable[[], object], pause: float) -> str:
    longest, start = 0.0, time.perf_counter()
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        while not working.done():
            began = time.perf_counter()
            chore()
            longest = max(longest, time.perf_counter() - began)
            time.sleep(pause)
    done, seconds = working.result(), time.perf_counter() - start
    counts = f"{done['created']:,} created, {done['updated']:,} updated"
    return f"{counts} in {seconds:.1f} s; longest wait {longest:.2f} s"


def peak_megabytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024


def beside_another_customer(site: Installation, rows: int) -> None:
    text, other = leads(rows), site.edge.new_customer().http

    def write() -> None:
        other.post("/ai/collections/leads/records", json={"data": {"name": "Bia"}}, timeout=600).raise_for_status()

    write()
    for time_ in ("first", "second"):
        figures = during(lambda: load(site.http, "leads", text, contact_column="Telefone"), write, 0.05)
        peak = max(peak_megabytes(each.process.pid) for each in site.servers)
        print(f"Leads, {len(text) / 2**20:.1f} MiB, {time_} time: {figures}; peak memory {peak} MB", flush=True)


def beside_edits(site: Installation, rows: int) -> None:
    load(site.http, "tickets", tickets(rows, "Boleto"), key_column="Protocolo")
    records, notes = "/ai/collections/tickets/records", list[str]()
    path = f"{records}/{site.http.get(records, params={'external_id': f'2026-{rows - 1:06}'}).json()['data'][0]['id']}"

    def edit() -> None:
        ticket, note = site.http.get(path).json(), str(len(notes))
        change = {"data": ticket["data"] | {"notes": note}, "expected_revision": ticket["revision"]}
        notes.extend([note] if site.http.put(path, json=change).is_success else [])

    figures = during(lambda: load(site.http, "tickets", tickets(rows, "Troca"), key_column="Protocolo"), edit, 1)
    data = site.http.get(path).json()["data"]
    is_kept = (data["subject"], data.get("notes")) == (f"Troca {rows - 1}", notes[-1])
    print(f"Tickets again, with {len(notes)} edits: {figures}; both changes kept: {is_kept}", flush=True)


def across_a_kill(site: Installation, rows: int) -> None:
    http, records = site.http, "/ai/collections/tickets/records"

    def call() -> None:
        with suppress(httpx2.HTTPError):
            load(http, "tickets", "Assunto;Prioridade\n" + "".join(f"Nota {n};alta\n" for n in range(rows)))

    site.http = http = site.edge.new_customer().http
    (calling := threading.Thread(target=call)).start()
    while calling.is_alive() and not site.read(records)["data"]:
        time.sleep(0.02)
    for server in site.servers:
        server.kill9()
    for server in site.servers:
        server.start()
    calling.join()
    site.read(records)
    load(http, "outra", "a;b\nx;y")  # It waits for its turn.
    print(f"Killed during an import of {rows:,} rows: {sum(1 for _ in site.listed(records)):,} records")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leads", type=int, default=190_000)
    parser.add_argument("--tickets", type=int, default=30_000)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(durable=True)) if options.store == "postgres" else None
        site = Installation(stack, cluster, lease=10)
        beside_another_customer(site, options.leads)
        beside_edits(site, options.tickets)
        across_a_kill(site, min(options.tickets, 5000))


if __name__ == "__main__":
    main()
