"""The field that a column's heading stands for."""

import re
from collections.abc import Collection

from atende_engine.knowledge.words import words

_HEADINGS = {
    "leads": {
        "name": "nome nome_completo nome_do_cliente cliente nombre nombre_completo full_name",
        "phone": "telefone celular whatsapp fone tel telefone_celular telefono movil phone_number mobile",
        "email": "e_mail correo correo_electronico email_address",
        "legal_id": "cpf cnpj cpf_cnpj cpf_ou_cnpj documento dni",
        "address": "endereco endereco_completo direccion domicilio",
    },
    "tickets": {
        "protocol": "protocolo numero_do_protocolo no_do_protocolo no_protocolo numero_de_protocolo folio",
        "subject": "assunto titulo asunto title",
        "description": "descricao descripcion",
        "status": "situacao estado estatus",
        "priority": "prioridade prioridad",
        "notes": "notas observacoes observacao obs observaciones",
    },
}
BUILT_IN = {
    collection: {heading: field for field, headings in fields.items() for heading in headings.split()}
    for collection, fields in _HEADINGS.items()
}
"""What people call the fields of leads and tickets."""


def snake_case(heading: str) -> str:
    return "_".join(words(heading))


def field_for(heading: str, fields: Collection[str]) -> str | None:
    """The one of `fields` that is spelled like `heading`, whatever the case, accents and punctuation."""
    if heading in fields:
        return heading
    return next((field for field in fields if _letters(field) == _letters(heading)), None)


def holds_codes(field: str) -> bool:
    """Whether its name says that its digits are no quantity."""
    return bool(_CODES.search(field))


def holds_dates(field: str) -> bool:
    return bool(_DATES.match(field))


def _letters(name: str) -> str:
    return "".join(words(name))


_CODES = re.compile(
    r"(?:^|_)(?:telefones?|telefonos?|phone|fone|tel|celular|movil|mobile|whatsapp|contato|contacto|contact|cpf|cnpj|rg"
    r"|dni|cuit|documento|cep|zip|zipcode|postal|postcode|protocolo?|matricula|carteirinha|codigo|cod|code|sku|ean|id"
    r"|agencia|version|versao)\d*(?:_|$)"
)
_DATES = re.compile(r"(?:data|date|fecha|dt|nascimento|inicio|validade)(?:_|$)")
