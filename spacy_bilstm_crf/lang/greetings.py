"""Words that indicate the language of a text that is too short for a classifier."""

# Greetings, closings and titles, which spaCy's stop words mostly lack.
GREETINGS = {
    language: frozenset(words.split())
    for language, words in {
        "da": "hej kære hilsen hilsner venlig mvh tak farvel godmorgen",
        "de": """hallo liebe lieber geehrte geehrter gruß gruss grüße grüsse mfg danke bitte tschüss moin
            servus grüßen grüssen freundliche freundlichen herzliche herr herrn frau""",
        "es": "hola estimado estimada querido querida saludos atentamente abrazo gracias buenas señor",
        "fr": "bonjour bonsoir salut cher chère cordialement amitiés bises bisous merci madame monsieur",
        "it": "ciao salve buongiorno buonasera gentile caro cara saluti cordiali grazie signor signora",
        "nb": "hei kjære vennlig takk klem",
        "nl": "hoi beste vriendelijke geachte groet groeten groetjes mvg bedankt meneer mevrouw",
        "pl": "cześć witam dobry szanowny szanowna pozdrawiam pozdrowienia dziękuję dzięki pan pani panie",
        "pt": "olá prezado prezada cumprimentos atenciosamente abraço beijos obrigado obrigada senhor",
        "ru": "привет здравствуйте добрый доброе уважаемый уважаемая уважением спасибо пожалуйста свидания",
        "sv": "hejsan tjena kära hälsningar vänliga tack kram",
    }.items()
}
# The greetings that are not also given names or frequent surnames.
UNAMBIGUOUS_GREETINGS = frozenset().union(*GREETINGS.values()) - {"cara", "caro", "cher", "gentile", "pan"}
# Stop words of those languages that are also common words or names in English text.
_HOMOGRAPHS = """allen alt anterior bag bald bare bat ben bent bin bland car cent certain col come comment
    cos dan dem dice die dies different dig dine diverse dock dog dont door elf end environ era eras etc
    eventual fare favor final fine fire folk font gang god gross gut haha hat hay hen hit hue inc inclusive
    land later like local logo male man mayor meme memes men mere met mil min mon net non num nun ore pan
    par pendant plus pod possible pour premier press pure quest relative sam sea sean sedan seize sent sex
    sin solo son soy state stop store sue suit tag tale tempo tenant tend tens till toe ton total usa van
    var want war zero"""
ENGLISH_HOMOGRAPHS = frozenset(_HOMOGRAPHS.split())
