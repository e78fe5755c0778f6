"""The sources of the multilingual model."""

from ..english import datasets as english
from ..pretraining.publishing import FAKER_CREDIT, Credit

CORPUS_CREDITS = (
    Credit("WikiNER", "Nothman et al. 2013", "CC BY; text CC BY-SA", "dice-group/FOX"),
    Credit("GermEval 2014", "Benikova et al. 2014", "CC BY 4.0", "MaviccPRP/ger_ner_evals"),
    Credit("MobIE", "Hennig et al. 2021", "CC BY 4.0", "DFKI-NLP/MobIE"),
    Credit("AnCora", "Taulé et al. 2008", "CC BY 4.0", "UniversalDependencies/UD_Spanish-AnCora"),
    Credit("WiNER", "Dupont 2019", "CC BY 4.0", "YoannDupont/WiNER-fr"),
    Credit("UNER Bosque, DDT and Talbanken", "Mayhew et al. 2024", "CC BY-SA 4.0", "UniversalNER"),
    Credit("LeNER-Br", "Luz de Araujo et al. 2018", "MIT", "peluz/lener-br"),
    Credit("FactRuEval 2016", "Starostin et al. 2016", "MIT", "dialogue-evaluation/factRuEval-2016"),
    Credit("Swedish NER corpus", "Klintberg; Språkbanken", "CC BY 4.0", "klintan/swedish-ner-corpus"),
    Credit("NorNE", "Jørgensen et al. 2020", "CC0", "ltgoslo/norne"),
    Credit("MultiLeg", "Tilde", "CC BY 4.0", "tilde-nlp/MultiLeg-dataset"),
    Credit("Wikinews in nine languages", "Wikinews contributors", "CC BY 2.5", "PrimerAI/primer-research"),
)
CREDITS = (
    Credit("Word vectors of potion-multilingual-128M", "Minish Lab", "MIT"),
    Credit("Subword vectors of bert-base-multilingual-cased", "Google", "Apache 2.0"),
    Credit("Subword vectors of xlm-roberta-base", "Meta", "MIT"),
    *CORPUS_CREDITS,
    english.TEACHER_CREDIT,
    *(credit for credit in english.CREDITS if credit.name != "Tweebank-NER"),
    FAKER_CREDIT,
)
