"""Each language's word lists for sentence segmentation. Abbreviations omit their final period."""

from typing import NamedTuple

from . import en

_EMPTY: frozenset[str] = frozenset()


class SentenceWords(NamedTuple):
    """The lists that `en` documents, for one language."""

    leading_abbreviations: frozenset[str]
    abbreviations: frozenset[str]
    trailing_abbreviations: frozenset[str]
    number_prefixes: frozenset[str]
    starters: frozenset[str]
    non_final_words: frozenset[str]
    continuations: frozenset[str] = _EMPTY
    letter_labels: frozenset[str] = _EMPTY
    prepositions: frozenset[str] = _EMPTY
    # These start a sentence even if the previous one lacks its period.
    unconditional_starters: frozenset[str] = _EMPTY
    # Whether to apply the general rules for unlisted abbreviations, guillemets and dialogue dashes.
    uses_general_rules: bool = True
    # Whether a capitalized noun commonly follows an ordinal that is written with a period: "der 3. Platz".
    has_ordinals_before_capitals: bool = False


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(f"{text} {text.replace("'", '’')}".split())


def _capitalize(words: frozenset[str]) -> frozenset[str]:
    return frozenset(map(str.capitalize, words))


def _parse_both_cases(text: str) -> frozenset[str]:
    return (words := _parse_words(text)) | _capitalize(words)


def _define_language(
    *,
    leading: str,
    abbreviations: str,
    trailing: str,
    number_prefixes: str,
    function_words: str,
    starters: str,
    continuations: str = "",
) -> SentenceWords:
    """Build the lists from strings. A lower-case abbreviation also stands for its capitalized form.

    function_words: articles, prepositions and conjunctions, which can start a sentence but not end one.
    starters: other words that are capitalized only at the start of a sentence.
    """
    return SentenceWords(
        _parse_both_cases(f"{leading} prof Mr Mrs Ms vs cf"),
        _parse_both_cases(f"{abbreviations} dr St tel ca"),
        _parse_words(f"{trailing} etc Inc Ltd Corp Co Jr"),
        _parse_both_cases(f"{number_prefixes} art fig nr vol"),
        _capitalize(_parse_words(f"{function_words} {starters} ¿ ¡")),
        _parse_words(function_words),
        _parse_words(continuations),
    )


_LANGUAGES = {
    "da": _define_language(
        leading="hr frk f.eks fx bl.a dvs jf iflg pga vedr inkl ekskl hhv evt adm",
        abbreviations="fr kl mio mia skt sct gl tlf afd fhv cand stud dir nuv pr mht ifm d.d",
        trailing="osv m.m m.v mv m.fl o.l kr pct f.Kr e.Kr",
        number_prefixes="stk kap pkt side jan feb apr aug sep sept okt nov dec",
        function_words="""den det de en et i på til af for med fra om ved efter under over og men eller at som
            hvis når da fordi selv ifølge""",
        starters="""jeg du han hun vi man der her denne dette disse hans hendes deres min vores hvad hvem hvor
            hvorfor hvordan så nu derfor dog også alle mange ikke er har kan skal tak samtidig desuden""",
    ),
    "de": _define_language(
        leading="""Hr Hrn Frl z.B d.h bzw vgl sog sogen bspw ggf inkl exkl zzgl evtl gem lt bzgl ehem insb
            stellv Dipl Ing Mag""",
        abbreviations="""Fr Mio Mill Mrd Tsd Str Abs Abt Abb Anm Bd Hrsg Jh Az Kap Tab geb gest verh med jur
            rer nat phil dt engl franz frz lat ital span russ griech allg kath ev hl max mind rd zus Fa Gebr
            Min Std Chr Jan Feb Febr Apr Aug Sep Sept Okt Nov Dez Mo Di Mi Do Sa u.a v.a z.T""",
        trailing="usw usf ff e.V",
        number_prefixes="Ziff Rn",
        function_words="""der die das den dem des ein eine einen einem einer in im am an auf aus bei beim mit
            nach von vom vor zu zum zur für über unter um durch gegen ohne seit bis trotz laut wegen und aber
            oder denn doch dass weil wenn als obwohl während nachdem""",
        starters="""ich du er sie es wir ihr man dies diese dieser dieses diesen sein seine ihre mein meine
            unser unsere was wer wie wo wann warum da dann danach dabei damit daher dafür dazu darauf deshalb
            dort hier heute gestern jetzt nun so auch außerdem zudem allerdings dennoch nur noch schon bereits
            erst alle viele nicht kein keine ist sind hat haben kann können bitte danke vielen später""",
        continuations="""Januar Jänner Februar März April Mai Juni Juli August September Oktober November
            Dezember Jahrhundert Jahrhunderts""",
    )._replace(has_ordinals_before_capitals=True),
    "es": _define_language(
        leading="sr sra srta sres dra dña lic ing arq excmo ilmo gral sto sta p.ej ej",
        abbreviations="ud uds vd vds av avda dpto depto aprox admón cía pág págs núm EE apdo tfno ed pdte",
        trailing="UU EE.UU S.A S.L a.C d.C Hnos",
        number_prefixes="no cap pp ene feb abr ago sept oct nov dic",
        function_words="""el la los las un una en de del a al por para con sin sobre desde hasta tras entre
            durante según y pero o que si aunque cuando como porque mientras""",
        starters="""yo él ella ellos nosotros usted se lo le me nos su sus mi este esta estos estas esto ese
            esa eso no es hay ha fue así además también ahora luego después entonces hoy ayer ya todo todos
            gracias""",
    ),
    "fr": _define_language(
        leading="M MM Mme Mlle Mgr Pr c.-à-d",
        abbreviations="av bd boul apr env ex éd tél réf dir coll hab chap Ste janv févr avr juil juill déc",
        trailing="Cie Bros S.A J.-C",
        number_prefixes="no pp sept oct nov",
        function_words="""le la les l' un une des du de d' à au aux en dans par pour sur avec sans sous chez
            depuis après avant selon et mais ou or car que qu' si quand comme lorsque lors""",
        starters="""je j' tu il elle on nous vous ils elles ce c' cet cette ces cela ça son sa ses mon ma leur
            notre votre qui pourquoi comment où puis ensuite alors ainsi cependant enfin donc tout tous hier
            merci""",
    ),
    "it": _define_language(
        leading="sig sigg sig.ra dott dott.ssa prof.ssa avv ing arch geom rag mons egr gent spett cfr",
        abbreviations="on sen gen es pag pagg cod dir rif all p.zza v.le c.so",
        trailing="ecc S.p.A S.r.l a.C d.C",
        number_prefixes="cap artt pp num feb apr ago sett ott nov dic",
        function_words="""il lo la i gli le l' un una uno un' di del della a al alla all' da dal dalla in nel
            nella nell' nei con su sul per tra fra dopo secondo durante e ma o che se quando come mentre""",
        starters="""io tu lui lei noi voi loro si ci mi questo questa questi ciò non è sono ha era chi cosa
            perché dove poi ora oggi ieri anche inoltre infatti quindi tuttavia tutti grazie""",
    ),
    "nb": _define_language(
        leading="hr frk f.eks bl.a dvs jf jfr iflg pga vedr inkl ekskl hhv evt ev adm",
        abbreviations="fr kl mill mrd tlf avd fhv cand stud dir pr mht ifm gnr bnr str",
        trailing="osv m.m m.v mv m.fl o.l kr pst f.Kr e.Kr",
        number_prefixes="stk kap pkt jan feb apr aug sep sept okt nov des",
        function_words="""den det de en et ei i på til av for med fra om ved etter under over og men eller at
            som hvis når da fordi selv ifølge""",
        starters="""jeg du han hun vi dere man der her denne dette disse hans hennes deres min vår hva hvem
            hvor hvorfor hvordan så nå derfor likevel også alle mange ikke er har kan skal takk samtidig
            dessuten""",
    ),
    "nl": _define_language(
        leading="dhr mevr mw mr ir ing drs mgr bijv bv o.a d.w.z m.b.t t.a.v i.p.v incl excl resp zgn",
        abbreviations="ds blz afd evt ong max mln mld gem st jl a.s",
        trailing="enz e.d e.a B.V N.V",
        number_prefixes="no jan feb mrt apr aug sep sept okt nov dec",
        function_words="""de het een in op aan bij met na naar voor door uit om over tot sinds volgens tijdens
            en maar of want dat als omdat toen hoewel""",
        starters="""ik je jij u hij zij ze we wij er dit deze die zijn haar hun mijn onze wat wie waar waarom
            hoe dan daar daarna daarom hier nu zo ook toch alle veel niet is heeft kan bedankt""",
    ),
    "pl": _define_language(
        leading="""np tzw tzn tj m.in ul św ks mgr inż hab gen płk ppłk mjr kpt ds im pt zob por ws nt dot pw
            pseud""",
        abbreviations="""in al pl os ok godz tys woj pow gm ur zm ang niem łac franc ros gr sp nr wg dyr red
            doc abp bp poz ust pkt proc ob płn płd wsch zach Dz przyp dol ub""",
        trailing="itd itp r w br p.n.e n.e S.A o.o",
        number_prefixes="str rys tab rozdz",
        function_words="""w we na z ze do od po przy przez za o dla pod nad przed według podczas i a ale lub
            oraz że jeśli gdy kiedy choć jak""",
        starters="""ja on ona oni my to ten ta te tym jego jej ich co kto gdzie dlaczego czy nie jest są był
            była było ma tak tam teraz potem następnie obecnie jednak dlatego także również ponadto proszę
            dziękuję""",
    ),
    "pt": _define_language(
        leading="sr sra srta srs dra profa eng exmo exma ilmo sto sta p.ex",
        abbreviations="av ex pág págs fl fls aprox dep sen gen min rel des proc inc ed apto séc cia núm",
        trailing="Ltda Lda S.A a.C d.C",
        number_prefixes="no arts cap pp jan fev abr ago set out nov dez",
        function_words="""o a os as um uma em no na nos nas de do da ao à por pelo pela para com sem sobre
            desde até após entre durante segundo e mas ou que se quando como porque embora""",
        starters="""eu ele ela eles elas nós você seu sua meu minha este esta esse essa isso isto não é são há
            foi assim além também agora depois então hoje ontem já todos obrigado obrigada""",
    ),
    "ru": _define_language(
        leading="ул пр-т просп пер наб им св проф акад доц тов ген напр т.е т.к т.н см ср",
        abbreviations="""г гг обл пос дер оз пл кв корп стр тел тыс млн млрд ок род ум англ нем фр лат греч
            зам реж ред изд вв прим рус""",
        trailing="др пр т.д т.п руб коп долл чел н.э",
        number_prefixes="ст рис табл гл янв фев апр авг сент окт нояб дек",
        function_words="""в во на с со к по из от до за о об у для при после перед через без и а но или что
            если когда как хотя""",
        starters="""я ты он она оно мы вы они это этот эта эти его её ее их кто где почему не так там здесь
            тогда затем потом сейчас теперь сегодня вчера однако поэтому также кроме все спасибо""",
    ),
    "sv": _define_language(
        leading="hr t.ex bl.a dvs d.v.s s.k jfr pga p.g.a inkl exkl resp enl fr.o.m",
        abbreviations="kl tfn avd ev ang f.d t.o.m milj mdr dir ordf tf",
        trailing="osv o.s.v m.m m.fl kr f.Kr e.Kr",
        number_prefixes="kap sid jan feb apr aug sep sept okt nov dec",
        function_words="""den det de en ett i på till av för med från om vid efter under över och men eller
            att som när då eftersom enligt""",
        starters="""jag du han hon vi ni man där här denna detta dessa hans hennes deras min vår vad vem var
            varför hur så nu därför sedan även också alla många inte är har kan ska tack samtidigt
            dessutom""",
    ),
    "en": SentenceWords(
        en.LEADING_ABBREVIATIONS,
        en.ABBREVIATIONS,
        en.TRAILING_ABBREVIATIONS | en.CITATION_ABBREVIATIONS,
        en.NUMBER_PREFIXES,
        en.SENTENCE_STARTERS,
        en.NON_FINAL_WORDS,
        en.PHRASE_CONTINUATIONS,
        en.LETTER_LABELS | _capitalize(en.LETTER_LABELS),
        en.PREPOSITIONS,
        unconditional_starters=en.SENTENCE_STARTERS,
        uses_general_rules=False,
    ),
}
_SHARED_FIELDS = SentenceWords._fields[: SentenceWords._fields.index("letter_labels")]


def get_sentence_words(language: str) -> SentenceWords:
    """Return the lists for the code `language`. Mixed text and other languages get the union of all lists."""
    if language in _LANGUAGES:
        return _LANGUAGES[language]
    unions = (
        _EMPTY.union(*(getattr(words, name) for words in _LANGUAGES.values())) for name in _SHARED_FIELDS
    )
    return SentenceWords(*unions)  # type: ignore[arg-type]
