"""Shows what a business folder would change, asks, and changes it."""

from urllib.parse import quote

from atende_engine.core.errors import AtendeError, Invalid
from atende_engine.core.types import Json
from atende_server.cli.apply.changes import Change, change_to, changes_to_lists, with_known_names
from atende_server.cli.apply.credentials import ModelEntry
from atende_server.cli.apply.customer import CustomerEntry, CustomerModelEntry
from atende_server.cli.apply.folder import Folder
from atende_server.cli.apply.kinds import RuleEntry
from atende_server.cli.client import Api
from atende_server.cli.terminal import Terminal, one_line

_STYLES = {"create": "green", "update": "yellow", "delete": "red"}


def apply_folder(folder: Folder, api: Api, terminal: Terminal, *, customer_id: str | None, confirmed: bool) -> None:
    with terminal.spinner("Comparing"):
        changes = changes_for(folder, api, terminal, customer_id)
    if changes:
        _make(changes, folder, api, terminal, confirmed=confirmed)
    else:
        terminal.say("Nothing to change.")
    _warn_of_other_rules(folder, api, terminal)


def _make(changes: list[Change], folder: Folder, api: Api, terminal: Terminal, *, confirmed: bool) -> None:
    for change in changes:
        terminal.say(f"  {one_line(str(change))}", _STYLES[change.verb])
        for deleted in change.entry.deletions() if change.entry else ():
            terminal.say(f"    delete {one_line(deleted)}", _STYLES["delete"])
    if not confirmed and not terminal.confirms(f"Apply to {api.url}?"):
        raise AtendeError("nothing was changed; answer y, or pass --yes")
    for made, change in enumerate(changes):
        try:
            with terminal.spinner(one_line(str(change))):
                remark = change.make(api, folder.source)
        except AtendeError as error:
            progress = f"{made} of {len(changes)} changes were made; apply again for the rest"
            raise AtendeError(f"{error.message}\n{progress}") from None
        if remark:
            terminal.say(one_line(remark))
    terminal.say(f"Made {len(changes)} change{'s' * (len(changes) > 1)}.")


def _warn_of_other_rules(folder: Folder, api: Api, terminal: Terminal) -> None:
    """It cannot know that a rule came from this folder, and deleting another's would lift a safeguard."""
    named = {rule.name for rule in folder.business.rules}
    for rule in (_unless("forbidden", api, RuleEntry.route) or {}).get("data", ()):  # All fit on one page.
        if rule["name"] not in named:
            warning = f'Warning: rule "{rule["name"]}" is not in the file, but is still in force.'
            terminal.note(one_line(f"{warning} To end it, call DELETE {RuleEntry.route}/{rule['id']}"))


def changes_for(folder: Folder, api: Api, terminal: Terminal, customer_id: str | None) -> list[Change]:
    customer = folder.business.customer
    if not _is_admin(api):
        if customer:
            terminal.note("Applying to this key's customer. The settings under `customer` need the admin token.")
        api.act_for(customer_id)
        return with_known_names(changes_to_lists(folder, api), folder, api)

    customer_id = customer_id or (customer.id if customer else None)
    if not customer_id:
        raise folder.source.mistake(("customer", "id"), "required with the admin token, unless --customer names one")
    api.act_for(customer_id)
    stored = _stored_customer(api, customer_id)
    if not customer:
        if not stored:
            raise Invalid("--customer: there is no such customer; describe it under `customer` to create it")
        return with_known_names(changes_to_lists(folder, api), folder, api)
    own = change_to(customer.model_copy(update={"id": customer_id}), stored, ("customer",), folder.source)
    changes = [*own, *changes_to_lists(folder, api if stored else None)]
    if "model" in customer.model_fields_set:
        written = {"model": ModelEntry.written((stored or {}).get("model"), api)}
        entry = CustomerModelEntry(id=customer_id, model=customer.model)
        changes += change_to(entry, written, ("customer",), folder.source)
    return with_known_names(changes, folder, api if stored else None)


def _is_admin(api: Api) -> bool:
    return _unless("forbidden", api, CustomerEntry.route, page_size="1") is not None


def _stored_customer(api: Api, id: str) -> Json | None:
    return _unless("not_found", api, f"{CustomerEntry.route}/{quote(id, safe='')}")


def _unless(refusal: str, api: Api, path: str, **query: str) -> Json | None:
    try:
        return api.call("GET", path, None, **query)
    except AtendeError as error:
        if error.code == refusal:
            return None
        raise
