"""The templates and names from which negative examples are generated.

A slot is named after a label of the English pipeline. Templates have no titles, numbers or domain terms
outside their slots, since a user's label might cover those.
"""

from itertools import chain


def _split_items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for line in text.strip().splitlines() for item in line.split("|"))


TEMPLATES = _split_items("""
    {PERSON} said that {ORG} would not comment. | {PERSON} was born in {GPE} and grew up in {GPE}.
    {PERSON} and {PERSON} arrived in {GPE} {DATE}. | "We are not ready," {PERSON} told {ORG}.
    {ORG} said {DATE} that it had agreed to buy {ORG} for {MONEY}. | {GPE} beat {GPE} {DATE}.
    {PERSON}, who joined {ORG} {DATE}, is expected to leave. | Talks between {GPE} and {GPE} ended {DATE}.
    The {NORP} side accused {GPE} of breaking the agreement. | {ORG} has asked {PERSON} to explain why.
    According to {ORG}, most of them now live in {GPE}. | {PERSON} will visit {GPE}, {GPE} and {GPE}.
    I spoke to {PERSON} about it {DATE}. | Please send a copy to {PERSON} at {ORG}.
    {ORG} and {ORG} both declined to take part. | {PERSON}'s plan was rejected by {ORG}.
    {GPE}'s decision surprised {PERSON}, {ORG} reported. | {PERSON} of {GPE} lost to {PERSON} of {GPE}.
    They moved from {GPE} to {GPE} with {PERSON}. | {ORG} ({ORG}) is based in {GPE}, {GPE}.
    It was the worst result for {ORG} since {PERSON} took over. | Thanks, {PERSON}!
    {GPE} ({ORG}) - {PERSON} denied the claims {DATE}. | {ORG} paid {MONEY} to settle with {ORG}.
    {PERSON} has worked for {ORG}, {ORG} and {ORG}. | Have you heard from {PERSON} or {PERSON}?
    Many people in {GPE} have never dealt with {ORG}. | A {NORP} group, {ORG}, opened in {GPE} {DATE}.
    {ORG} won at {GPE} after {PERSON} replaced {PERSON}. | The {ORG} report was written by {PERSON}.
    {PERSON} met {PERSON} near {LOC}. | {ORG} is growing across {LOC}, especially in {GPE}.
    That could hurt {ORG}'s standing in {LOC}, said {PERSON}. | The {GPE} office belongs to {ORG}.
    Relations with {GPE} have improved under {PERSON}. | {PERSON} ({GPE}) finished ahead of {PERSON} ({GPE}).
    {PERSON}, {GPE} | {ORG} v {ORG} | {GPE} {DATE} | {ORG} names {PERSON} | {GPE} warns {ORG} over {GPE}
    The {NORP} and {NORP} members of {ORG} voted against it. | But {PERSON} did not say what {GPE} would do.
""")

GIVEN_NAMES = _split_items("""
    Aaron | Abdul | Adriana | Ahmed | Aiko | Alan | Alice | Amara | Andrei | Anna | Arjun | Barbara | Ben
    Bill | Boris | Carlos | Carol | Chen | Chloe | Daniel | David | Diego | Dmitri | Elena | Emma | Fatima
    Felix | Frank | George | Goran | Grace | Hans | Hassan | Helen | Hiroshi | Ian | Ingrid | Jack | Jacques
    James | Jane | Javier | John | Jose | Julia | Karim | Kate | Kevin | Kofi | Lars | Laura | Li | Luca
    Maria | Mark | Martin | Mary | Mei | Michael | Mohammed | Nadia | Nick | Olga | Omar | Paul | Pedro
    Peter | Pierre | Priya | Rachel | Raj | Robert | Ruth | Sam | Sarah | Sergei | Sofia | Steve | Susan
    Thabo | Thomas | Tom | Viktor | Wei | William | Yasmin | Yuki | Zoran
""")

SURNAMES = _split_items("""
    Abbott | Adams | Adeyemi | Akhtar | Ali | Alvarez | Andersson | Baker | Banerjee | Bauer | Bell | Bianchi
    Brown | Campbell | Carter | Castro | Chang | Clarke | Cohen | Costa | Davies | de Vries | Demir | Diallo
    Dubois | Edwards | Evans | Fernandez | Fischer | Fox | Garcia | Gordon | Green | Gupta | Haddad | Hansen
    Harris | Hill | Horvat | Hughes | Hussein | Ivanov | Jackson | Jansen | Johnson | Jones | Kaplan | Kelly
    Khan | Kim | King | Kowalski | Kuznetsova | Larsen | Lee | Lefevre | Lewis | Lindqvist | Lopez | Mahlangu
    McCarthy | Mensah | Miller | Moore | Moreau | Morgan | Mueller | Murphy | Nakamura | Nguyen | Novak
    O'Brien | Okafor | Papadopoulos | Park | Patel | Petrovic | Popescu | Rahman | Reid | Ribeiro | Roberts
    Rossi | Sato | Schneider | Scott | Shah | Silva | Singh | Smith | Stewart | Suzuki | Taylor | Thompson
    Torres | van Dijk | Virtanen | Walker | Wang | Watson | Weber | White | Williams | Wood | Yilmaz | Zhang
""")

COMPANY_SUFFIXES = _split_items("""
    Inc. | Corp | Ltd | Group | Holdings | & Co | Bank | Industries | Airlines | Foundation | University
    Institute | Partners | Motors | AG | Securities | United | Media
""")

NAMES = {
    "GPE": _split_items("""
        Afghanistan | Algeria | Amsterdam | Argentina | Athens | Atlanta | Australia | Austria | Baghdad
        Bangkok | Beijing | Belgium | Bogota | Boston | Brazil | Bristol | Britain | Brussels | Buenos Aires
        Cairo | California | Canada | Cape Town | Chicago | Chile | China | Colombia | Croatia | Cuba | Dallas
        Delhi | Denmark | Denver | Dubai | Dublin | Egypt | England | Ethiopia | Finland | Florida | France
        Frankfurt | Geneva | Germany | Ghana | Glasgow | Hong Kong | Hungary | India | Indonesia | Iran | Iraq
        Israel | Istanbul | Italy | Jakarta | Japan | Kenya | Kyiv | Lagos | Leeds | Lisbon | London | Lyon
        Los Angeles | Madrid | Malaysia | Manila | Melbourne | Mexico | Milan | Morocco | Moscow | Mumbai
        Munich | Nairobi | New York | New Zealand | Nigeria | North Carolina | Norway | Ohio | Ontario | Osaka
        Pakistan | Paris | Peru | Poland | Prague | Rome | Russia | San Diego | Saudi Arabia | Scotland
        Seattle | Seoul | Singapore | South Africa | South Korea | Spain | Sri Lanka | Sweden | Sydney | Syria
        Taiwan | Texas | Tokyo | Toronto | Turkey | U.S. | UAE | UK | US | USA | Ukraine | Vienna | Vietnam
        Wales | Warsaw | Washington | the Netherlands | the United States | the Czech Republic
    """),
    "LOC": _split_items("""
        Africa | Antarctica | Asia | Europe | Lake Victoria | Latin America | Mount Kenya | Siberia | the Alps
        the Atlantic | the Balkans | the Black Sea | the Caribbean | the Danube | the Gulf | the Middle East
    """),
    "ORG": _split_items("""
        ABC | AFP | AP | ASEAN | AT&T | Adidas | Airbus | Ajax | Amazon | Amnesty International | Arsenal
        BBC | BMW | BP | Barclays | Bloomberg | Boeing | CBS | CIA | CNN | Chevron | Citigroup | Congress
        Deutsche Bank | Disney | EU | FBI | FIFA | Facebook | Fiat | Ford | General Electric | Goldman Sachs
        Google | Greenpeace | HSBC | Harvard | Hitachi | Honda | IBM | IKEA | IMF | Intel | Juventus
        KLM | Labour | Lufthansa | MIT | Manchester City | Microsoft | NASA | NATO | NBA | NHS | Nestle | Nike
        Nokia | OECD | OPEC | Oracle | Oxfam | Parliament | Philips | Real Madrid | Renault | Reuters | SAP
        Samsung | Shell | Siemens | Sony | Tesco | Toyota | U.N. | UBS | UEFA | UN | UNESCO | Unilever
        Verizon | Vodafone | Volvo | WTO | Walmart | Yahoo | the African Union | the Associated Press
        the Bank of England | the Democratic Party | the European Commission | the Federal Reserve
        the Foreign Ministry | the Lakers | the National Assembly | the New York Times | the Pentagon
        the Red Cross | the Senate | the State Department | the Supreme Court | the United Nations
        the White House | the World Bank | the Yankees
    """),
    "NORP": _split_items("""
        African | American | Arab | Brazilian | British | Catholic | Chinese | Democratic | Dutch | European
        French | German | Indian | Japanese | Kurdish | Mexican | Muslim | Republican | Russian | Swiss
    """),
    "DATE": _split_items("""
        on Monday | on Tuesday | on Wednesday | on Thursday | on Friday | on Saturday | on Sunday | yesterday
        in January | in April | in August | in October | on March 3 | on 12 June | in 1998 | in 2021
        last week | last year
    """),
    "MONEY": _split_items("$40 | $2.5 million | $13 billion | £750,000 | €90 | 300 million euros"),
}

# Sentences in the language of the data also teach its contexts, which English ones do only in part.
TEMPLATES_BY_LANGUAGE = {
    "en": TEMPLATES,
    "da": _split_items("""
        {PERSON} og {PERSON} er ankommet til {GPE}. | »Vi er ikke klar,« siger {PERSON} til {ORG}.
        {ORG} vil købe {ORG}. | {GPE} vandt over {GPE}. | Ifølge {ORG} bor de fleste nu i {GPE}.
        Send venligst en kopi til {PERSON} hos {ORG}. | Forslaget fra {PERSON} blev afvist af {ORG}.
        De flyttede fra {GPE} til {GPE} med {PERSON}. | {ORG} har hovedsæde i {GPE}. | Tak, {PERSON}!
        {PERSON} har bedt {PERSON} om en forklaring. | Har du hørt fra {PERSON} eller {ORG}?
    """),
    "de": _split_items("""
        {PERSON} und {PERSON} sind in {GPE} angekommen.
        „Wir sind nicht bereit“, sagte {PERSON} gegenüber {ORG}. | {ORG} will {ORG} übernehmen.
        {GPE} gewann gegen {GPE}. | Laut {ORG} leben die meisten heute in {GPE}.
        Bitte schicken Sie {PERSON} von {ORG} eine Kopie. | Der Plan von {PERSON} wurde von {ORG} abgelehnt.
        Sie zogen mit {PERSON} von {GPE} nach {GPE}. | {ORG} hat seinen Sitz in {GPE}. | Danke, {PERSON}!
        {PERSON} hat {PERSON} um eine Erklärung gebeten. | Hast du etwas von {PERSON} oder {ORG} gehört?
    """),
    "es": _split_items("""
        {PERSON} y {PERSON} llegaron a {GPE}. | «No estamos listos», dijo {PERSON} a {ORG}.
        {ORG} quiere comprar {ORG}. | {GPE} ganó a {GPE}. | Según {ORG}, la mayoría vive ahora en {GPE}.
        Por favor, envíe una copia a {PERSON}, de {ORG}. | El plan de {PERSON} fue rechazado por {ORG}.
        Se mudaron de {GPE} a {GPE} con {PERSON}. | {ORG} tiene su sede en {GPE}. | ¡Gracias, {PERSON}!
        {PERSON} pidió una explicación a {PERSON}. | ¿Sabes algo de {PERSON} o de {ORG}?
    """),
    "fr": _split_items("""
        {PERSON} et {PERSON} sont arrivés à {GPE}. | « Nous ne sommes pas prêts », a déclaré {PERSON} à {ORG}.
        {ORG} veut racheter {ORG}. | {GPE} a battu {GPE}. | Selon {ORG}, la plupart vivent désormais à {GPE}.
        Merci d'envoyer une copie à {PERSON}, chez {ORG}. | Le projet de {PERSON} a été rejeté par {ORG}.
        Ils ont quitté {GPE} pour {GPE} avec {PERSON}. | {ORG} a son siège à {GPE}. | Merci, {PERSON} !
        {PERSON} a demandé des explications à {PERSON}. | As-tu des nouvelles de {PERSON} ou de {ORG} ?
    """),
    "it": _split_items("""
        {PERSON} e {PERSON} sono arrivati a {GPE}. | «Non siamo pronti», ha detto {PERSON} a {ORG}.
        {ORG} vuole comprare {ORG}. | {GPE} ha battuto {GPE}. | Secondo {ORG}, molti vivono ora a {GPE}.
        Per favore, invii una copia a {PERSON} di {ORG}. | Il piano di {PERSON} è stato respinto da {ORG}.
        Si sono trasferiti da {GPE} a {GPE} con {PERSON}. | {ORG} ha sede a {GPE}. | Grazie, {PERSON}!
        {PERSON} ha chiesto spiegazioni a {PERSON}. | Hai notizie di {PERSON} o di {ORG}?
    """),
    "nb": _split_items("""
        {PERSON} og {PERSON} har kommet til {GPE}. | – Vi er ikke klare, sier {PERSON} til {ORG}.
        {ORG} vil kjøpe {ORG}. | {GPE} vant over {GPE}. | Ifølge {ORG} bor de fleste nå i {GPE}.
        Vennligst send en kopi til {PERSON} hos {ORG}. | Forslaget fra {PERSON} ble avvist av {ORG}.
        De flyttet fra {GPE} til {GPE} med {PERSON}. | {ORG} har hovedkontor i {GPE}. | Takk, {PERSON}!
        {PERSON} har bedt {PERSON} om en forklaring. | Har du hørt fra {PERSON} eller {ORG}?
    """),
    "nl": _split_items("""
        {PERSON} en {PERSON} zijn in {GPE} aangekomen. | “We zijn niet klaar”, zei {PERSON} tegen {ORG}.
        {ORG} wil {ORG} overnemen. | {GPE} won van {GPE}. | Volgens {ORG} wonen de meesten nu in {GPE}.
        Stuur een kopie naar {PERSON} van {ORG}. | Het plan van {PERSON} is door {ORG} afgewezen.
        Ze verhuisden met {PERSON} van {GPE} naar {GPE}. | {ORG} is gevestigd in {GPE}. | Bedankt, {PERSON}!
        {PERSON} heeft {PERSON} om uitleg gevraagd. | Heb je iets van {PERSON} of {ORG} gehoord?
    """),
    "pl": _split_items("""
        {PERSON} i {PERSON} przybyli do {GPE}. | „Nie jesteśmy gotowi” – mówi {PERSON} z {ORG}.
        {ORG} chce kupić {ORG}. | {GPE} wygrywa z {GPE}. | Według {ORG} większość mieszka teraz w {GPE}.
        Proszę wysłać kopię do {PERSON} z {ORG}. | {ORG} odrzuca plan, który przedstawia {PERSON}.
        {PERSON} przenosi się z {GPE} do {GPE}. | {ORG} ma siedzibę w {GPE}. | Dziękuję, {PERSON}!
        {PERSON} prosi {PERSON} o wyjaśnienie. | Czy {PERSON} pracuje w {ORG}?
    """),
    "pt": _split_items("""
        {PERSON} e {PERSON} chegaram a {GPE}. | “Não estamos prontos”, disse {PERSON} à {ORG}.
        A {ORG} quer comprar a {ORG}. | {GPE} venceu {GPE}. | Segundo a {ORG}, a maioria vive agora em {GPE}.
        Por favor, envie uma cópia para {PERSON}, da {ORG}. | O plano de {PERSON} foi rejeitado pela {ORG}.
        Mudaram-se de {GPE} para {GPE} com {PERSON}. | A {ORG} tem sede em {GPE}. | Obrigado, {PERSON}!
        {PERSON} pediu explicações a {PERSON}. | Tem notícias de {PERSON} ou da {ORG}?
    """),
    "ru": _split_items("""
        {PERSON} и {PERSON} прибыли в {GPE}. | «Мы не готовы», — заявил {PERSON}. | {ORG} покупает {ORG}.
        {GPE} и {GPE} подписали договор. | По данным {ORG}, большинство теперь живёт в {GPE}.
        Пожалуйста, отправьте копию {PERSON} из {ORG}. | План {PERSON} не поддержали в {ORG}.
        Они переехали из {GPE} в {GPE} вместе с {PERSON}. | {ORG} открывает офис в {GPE}. | Спасибо, {PERSON}!
        После отставки {PERSON} делами занимается {PERSON}. | Есть новости от {PERSON} или {ORG}?
    """),
    "sv": _split_items("""
        {PERSON} och {PERSON} har kommit till {GPE}. | – Vi är inte redo, säger {PERSON} till {ORG}.
        {ORG} vill köpa {ORG}. | {GPE} vann mot {GPE}. | Enligt {ORG} bor de flesta nu i {GPE}.
        Skicka en kopia till {PERSON} på {ORG}. | Förslaget från {PERSON} avvisades av {ORG}.
        De flyttade från {GPE} till {GPE} med {PERSON}. | {ORG} har sitt säte i {GPE}. | Tack, {PERSON}!
        {PERSON} har bett {PERSON} om en förklaring. | Har du hört något från {PERSON} eller {ORG}?
    """),
}
TEMPLATES_BY_LANGUAGE["xx"] = tuple(chain.from_iterable(zip(*TEMPLATES_BY_LANGUAGE.values())))

# These replace the names above in a language that has another script. Some are inflected.
NAMES_BY_LANGUAGE = {
    "ru": {
        "PERSON": _split_items("""
            Иван Петров | Анна Смирнова | Олега Кузнецова | Марии Орловой | Павлом Волковым | Елене Соколовой
            Дмитрий Шевченко | Ольга Ким | Сергея Морозова | Андрею Лебедеву | Джон Смит | Ангела Меркель
            Томаса Мюллера | Рустам Алиев | Наталья | Михаил | Алексея | Новиков | Фёдорова | Зайцевым
            Бондаренко | Джонсон | Гарсия | Татьяну Белову | Николай Егоров | Виктора Громова
        """),
        "GPE": _split_items("""
            Москва | Москве | Казани | Франция | Франции | Китай | Китая | Берлин | Берлине | Россия | России
            Омск | Украину | США | Минске | Нью-Йорке | Санкт-Петербург | Индии | Лондона | Казахстан
            Новосибирске | Токио | Германию | Египте
        """),
        "ORG": _split_items("""
            Газпром | Сбербанка | ООН | Яндекс | МВД | Аэрофлота | Спартак | ТАСС | Госдуме | НАТО | Роснефть
            МГУ | Евросоюза | Минфин | РЖД | Интерфакс | Совете Федерации | Росатоме | ФИФА | Верховного суда
            Google | Siemens
        """),
    },
}
