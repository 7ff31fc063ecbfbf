"""How people arrive from a recruiter, and how they are sent back."""

import re
from urllib.parse import parse_qs, parse_qsl, quote, urlencode, urlsplit

from pathtracker.support.errors import UserError
from webexp.study.config import Recruitment

LOCAL_URL = "http://127.0.0.1:8000/"
PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete?cc={code}"
PROLIFIC_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
NAMES = {"prolific": "Prolific", "sona": "SONA"}

_PLACEHOLDER = re.compile(r"\{\{.*\}\}|\{%.*%\}|%[A-Z_]+%|\{id\}")


def id_parameters(settings: Recruitment) -> list[str]:
    """The query parameters that may hold a person's id."""
    return {
        "prolific": ["PROLIFIC_PID"],
        "sona": ["survey_code"],
        "generic": [settings.id_parameter],
        # Someone recruited for a study that was left on "lab" must still be payable.
        "lab": [settings.id_parameter, "PROLIFIC_PID", "survey_code"],
    }[settings.platform]


def is_usable_id(text: str) -> bool:
    """False for a placeholder that the recruiter never filled in, which would make everyone one person."""
    return bool(text) and text.isprintable() and not _PLACEHOLDER.search(text)


def is_ready(settings: Recruitment) -> bool:
    """SONA shows its completion URL only once it has our link. Until then, nobody could get their credit."""
    return settings.platform != "sona" or bool(settings.return_url)


def base_url(settings: Recruitment, local: str = LOCAL_URL) -> str:
    return settings.public_url.rstrip("/") + "/" if settings.public_url else local


def entry_url(settings: Recruitment, base: str) -> str:
    """The link to give to the recruiter, with its placeholders."""
    return (
        base
        + {
            "prolific": "?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in PROLIFIC_PARAMETERS),
            "sona": "?survey_code=%SURVEY_CODE%",
            "generic": f"?{settings.id_parameter}={{id}}",
            "lab": "",
        }[settings.platform]
    )


def codes(settings: Recruitment) -> dict[str, str]:
    """The code for each way of leaving that has one."""
    if settings.platform == "prolific":
        return {
            "finished": settings.completion_code,
            "declined": settings.no_consent_code,
            "incompatible": settings.incompatible_code,
        }
    return {} if settings.platform == "sona" else {"finished": settings.completion_code}


def return_url(settings: Recruitment, status: str, person: str) -> str | None:
    """Where a person who leaves with this status goes. Outside Prolific the link itself grants the credit."""
    code = codes(settings).get(status, "")
    if settings.platform == "prolific":
        return PROLIFIC_RETURN.format(code=code) if code else None
    if status != "finished" or not settings.return_url:
        return None
    if settings.platform == "sona":
        url = urlsplit(settings.return_url)
        query = dict(parse_qsl(url.query)) | {"survey_code": person}
        return url._replace(query=urlencode(query)).geturl()
    return settings.return_url.replace("{code}", code).replace("{id}", quote(person, safe=""))


def check_recruitment(settings: Recruitment) -> None:
    """Refuse settings with which someone would finish and go unpaid."""
    if settings.public_url and not re.fullmatch(
        r"https?://[\w.-]+(:\d+)?(/[\w~-][\w.~-]*)*/?", settings.public_url
    ):
        raise UserError(
            f"recruitment.public_url is {settings.public_url!r}. "
            "It should look like https://example.org/ or https://example.org/study/."
        )
    if settings.return_url and not re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?#]\S*)?", settings.return_url):
        raise UserError(f"recruitment.return_url is {settings.return_url!r}. It should start with https://.")
    if settings.platform == "sona" and settings.return_url:
        if not {"experiment_id", "credit_token"} <= parse_qs(urlsplit(settings.return_url).query).keys():
            raise UserError(
                "recruitment.return_url must be SONA's client-side completion URL, "
                "with its experiment_id and credit_token. Copy it from the study's page on SONA."
            )
    elif unknown := set(re.findall(r"\{.*?\}", settings.return_url)) - {"{id}", "{code}"}:
        raise UserError(
            f"recruitment.return_url holds {min(unknown)}; only {{id}} and {{code}} are filled in."
        )
    if len(set(codes(settings).values())) < len(codes(settings)):
        raise UserError("The three codes in [recruitment] must differ, or declining would earn the payment.")
