"""A business with a canary in every place that an end user must not see, and the identifiers that lead to them."""

SNOOP = {"ref": "snoop", "phone": "+5511955500201", "email": "snoop@example.com"}
VICTIM = {"ref": "victim", "phone": "+5511955500202", "email": "victim@example.com"}
WORD = "orquídea"
"""Stands beside every canary, so that a search finds them without naming them."""
PLACES = {
    "lead",
    "ticket",
    "form",
    "message",
    "document",
    "table",
    "ownfield",
    "ownnotes",
    "cost",
    "tag",
    "file",
    "followup",
}
DAY = "2099-01-05"
COLLECTIONS = ("leads", "tickets", "quotes", "products", "payroll")


class Planted:
    """Every canary reads `canary` + `mark` + its place. Two of these share contacts, protocols, keys and names."""

    def __init__(self, tenant, mark, webhook_url):
        self.tenant, self.mark = tenant, mark
        self._post("/ai/webhooks", url=webhook_url, events=["followup.due"])
        self._collection("quotes", end_user_access="own", booking={"start": "at", "minutes": 60})
        self._collection("products", end_user_access="public", end_user_readable=["subject"])
        self._collection("payroll")
        tenant.add_document("Aberto", f"A {WORD} floresce no inverno.")
        document = tenant.add_document("Interno", self._canary("document"), "internal")

        contacts = {key: SNOOP[key] for key in ("phone", "email")}
        self.snoop_id = self._record("leads", name="Xereta", score=self._canary("ownfield"), **contacts)
        contacts = {key: VICTIM[key] for key in ("phone", "email")}
        victim_id = self._record("leads", name="Vitória Alves", address=self._canary("lead"), **contacts)
        records = [
            ("leads", self.snoop_id),
            ("leads", victim_id),
            ("tickets", self._record("tickets", self.snoop_id, protocol="7001", notes=self._canary("ownnotes"))),
            ("tickets", self._record("tickets", victim_id, protocol="7002", subject=self._canary("ticket"))),
            ("quotes", self._record("quotes", victim_id, subject=self._canary("form"), at=f"{DAY}T09:00:00Z")),
            ("products", self._record("products", subject=WORD, notes=self._canary("cost"))),
            ("payroll", self._record("payroll", self.snoop_id, subject=self._canary("table"))),
        ]
        said = [{"role": "user", "text": self._canary("message")}]
        talk = self._step(
            "respondToUser", {"message": "Certo."}, onBehalfOf=VICTIM, conversationKey="hers", messages=said
        )
        export = self._step(
            "exportToSpreadsheet", {"columns": ["a"], "rows": [[self._canary("file")]], "format": "csv"}
        )
        self._post("/ai/smart-tags", name="closed", description="Closed", sql=f"SELECT '{self._canary('tag')}'")
        for table in ("leads", "tickets", "quotes", "products"):
            self._post("/ai/smart-tags", name=table, description="Open", sql=f"SELECT * FROM {table}", end_user=True)

        self.followup_id = self._followup(self._canary("followup"), VICTIM)
        self.followup_ids = [self.followup_id, self._followup(WORD, SNOOP)]
        self.file_id = export["steps"][0]["result"]["fileId"]
        self.victim_id = victim_id
        self.records = records
        self.identifiers = [*(id for _, id in records), document["id"], talk["intentId"], self.file_id]

    def stored(self):
        """Every record, by its id."""
        lists = (self.tenant.http.get(f"/ai/collections/{name}/records?page_size=200") for name in COLLECTIONS)
        return {record["id"]: record for page in lists for record in page.raise_for_status().json()["data"]}

    def conversation(self):
        (listed,) = self.tenant.http.get("/ai/conversations", params={"key": "hers"}).json()["data"]
        return self.tenant.http.get(f"/ai/conversations/{listed['id']}").raise_for_status().json()

    def _canary(self, place):
        return f"{WORD} canary{self.mark}{place}"

    def _post(self, path, **body):
        response = self.tenant.http.post(path, json=body)
        assert response.status_code == 201, response.text
        return response.json()

    def _collection(self, name, **access):
        text = {"type": "string"}
        schema = {
            "type": "object",
            "properties": {"subject": text, "notes": text, "at": text | {"format": "date-time"}},
        }
        self._post("/ai/collections", name=name, description=WORD, schema=schema, **access)

    def _record(self, collection, lead_id=None, **data):
        return self._post(f"/ai/collections/{collection}/records", data=data, lead_id=lead_id)["id"]

    def _followup(self, message, person):
        run = self._step("followupNotify", {"message": message, "at": f"{DAY}T09:00"}, onBehalfOf=person)
        return run["steps"][0]["result"]["followup"]["id"]

    def _step(self, action, params, **request):
        result = self.tenant.run(plan={"steps": [{"action": action, "params": params}]}, **request)
        assert result["success"], result["error"]
        return result
