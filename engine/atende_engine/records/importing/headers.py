"""The field that a column's heading stands for, and what it says of the cells."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from atende_engine.core.words import words

Content = Literal["dates", "events", "past", "future", "amounts", "degrees"]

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


def holds(field: str, what: Content) -> bool:
    """Whether a word of its name says so."""
    return not _WORDS[what].isdisjoint(field.split("_"))


@lru_cache(maxsize=4096)
def is_usual_heading(text: str) -> bool:
    """Whether it is made of words that head columns far more often than they fill them."""
    if len(text) > 30 or not text[:1].isalpha():
        return False
    named = set(words(text)) - {"de", "do", "da", "del", "of"}
    return bool(named) and named <= _USUAL


def _letters(name: str) -> str:
    return "".join(words(name))


_CODES = re.compile(
    r"(?:^|_)(?:telefones?|telefonos?|phone|fone|tel|celular|movil|mobile|whatsapp|contato|contacto|contact|cpf|cnpj|rg"
    r"|dni|cuit|documento|cep|zip|zipcode|postal|postcode|protocolo?|matricula|carteirinha|codigo|cod|code|sku|ean|id"
    r"|agencia|version|versao)\d*(?:_|$)|^(?:lote|ref|referencia|ncm|cest|cfop|tuss|cid|crm)$"
)
_VOCABULARY: dict[Content, str] = {
    "dates": "data date fecha dt nascimento nasc nacimiento birth birthday birthdate dob aniversario",
    "events": """inicio fim termino validade vencimento venc vigencia vence expira expires expiry due start end
        dia day em at desde since ate until entrega cadastro admissao emissao visita consulta
        agendamento retorno renovacao reajuste adesao contratacao lancamento prazo quando vencimiento criado
        atualizado created updated""",
    "past": """nascimento nasc nascido nacimiento birth birthday birthdate born dob aniversario
        niver fundacao admissao cadastro emissao desde since""",
    "future": "validade vencimento vencimiento vence expira expires expiry due",
    "amounts": """preco precos precio price valor value
        custo costo cost total mensalidade salario saldo amount importe receita faturamento limite vendas renda
        qtd qtde quantidade cantidad quantity qty estoque stock km quilometragem pontos""",
    "degrees": "lat latitude latitud lon lng long longitude longitud",
}
_WORDS = {what: frozenset(text.split()) for what, text in _VOCABULARY.items()}
_NOUNS = """nome nombre name produto producto product item servico servicio service modelo model plano plan codigo code
    sku id ref referencia descricao description categoria category tipo type marca brand cor color tamanho size
    numeracao cliente customer fornecedor vendedor funcionario profissional responsavel loja tienda store filial
    unidade cidade ciudad city estado uf bairro regiao endereco address cep telefone telefono phone celular email
    e mail cpf cnpj data date fecha dia mes ano horario status situacao cargo setor peso idade faixa obs
    observacao prazo"""
_USUAL = _WORDS["amounts"] - {"total"} | frozenset(_NOUNS.split())
