"""Model-written sentences, each in several schemes, with the relations that all of them must give."""

import shutil
import subprocess
import sys

import pytest

import hdstore
from benchmarks.relations import build_tree_batch, iter_triples, measure_agreement, read_pairs
from hdstore.corpus.relations import derive_dependencies, get_universal_tag, names
from hdstore.sentence import Sentence

# (words with UPOS tags, expected content links, annotations). A dependency annotation has a "label@head" for each word.
# A word is form/UPOS, form/UPOS/FEATS or form/UPOS/FEATS/XPOS; brackets use only the form.
CASES = {
    "transitive": (
        "the/DET big/ADJ dog/NOUN quickly/ADV ate/VERB up/ADP two/NUM meat/NOUN pies/NOUN",
        "adjective_modifier(dog,big) subject(ate,dog) adverb_modifier(ate,quickly) particle(ate,up) "
        "number_modifier(pies,two) noun_modifier(pies,meat) object(ate,pies)",
        "det@3 amod@3 nsubj@5 advmod@5 root@0 compound:prt@5 nummod@9 compound@9 obj@5",
        "det@3 amod@3 nsubj@5 advmod@5 ROOT@0 prt@5 nummod@9 compound@9 dobj@5",
        "det@3 amod@3 nsubj@5 advmod@5 root@0 prt@5 num@9 nn@9 dobj@5",
        "det@3 mod@3 subj@5 mod@5 root@0 compound@prt@5 mod@9 compound@9 comp:obj@5",
        "nk@3 nk@3 sb@5 mo@5 ROOT@0 svp@5 nk@9 nk@9 oa@5",
        "(S (NP DT JJ NN) (ADVP RB) (VP VBD (PRT RP) (NP CD NN NNS)))",
        "(S (NP-SBJ-1 DT JJ NN) (ADVP-MNR RB) (VP VBD (PRT RP) (NP=2 CD (NML NN) NNS)))",
    ),
    "preposition": (
        "look/VERB At/ADP pictures/NOUN of/ADP cats/NOUN",
        "prep:at(look,pictures) prep:of(pictures,cats)",
        "root@0 case@3 obl@1 case@5 nmod@3",
        "root@0 case@3 nmod@1 case@5 nmod@3",
        "ROOT@0 prep@1 pobj@2 prep@3 pobj@4",
        "root@0 comp:obl@1 comp:obj@2 udep@3 comp:obj@4",
        "ROOT@0 op@1 nk@2 mnr@3 nk@4",
        "(S (VP VB (PP-CLR IN (NP (NP NNS) (PP IN (NP NNS))))))",
    ),
    "multiword preposition": (
        "left/VERB because/ADP of/ADP rain/NOUN",
        "prep:because_of(left,rain)",
        "root@0 case@4 fixed@2 obl@1",
        "root@0 case@4 mwe@2 nmod@1",
        "ROOT@0 prep@1 pcomp@2 pobj@2",
        "ROOT@0 prep@1 prep@2 pobj@3",
        "(VP VBD (PP IN IN (NP NN)))",
        "(VP VBD (PP IN (PP IN (NP NN))))",
    ),
    "such as": (
        "pets/NOUN such/ADJ as/ADP cats/NOUN",
        "prep:such_as(pets,cats)",
        "root@0 case@4 fixed@2 nmod@1",
        "ROOT@0 amod@3 prep@1 pobj@3",
        "(NP (NP NNS) (PP JJ IN (NP NNS)))",
    ),
    "prepositional clause": (
        "won/VERB by/ADP selling/VERB tea/NOUN",
        "adverbial_clause(won,selling) object(selling,tea)",
        "root@0 mark@3 advcl@1 obj@3",
        "ROOT@0 prep@1 pcomp@2 dobj@3",
        "(VP VBD (PP IN (S-NOM (VP VBG (NP NN)))))",
    ),
    "adjective predicate": (
        "dogs/NOUN are/AUX not/PART big/ADJ",
        "predicate(dogs,big) adverb_modifier(big,not)",
        "nsubj@4 cop@4 advmod@4 root@0",
        "nsubj@2 ROOT@0 neg@2 acomp@2",
        "sb@2 ROOT@0 ng@2 pd@2",
        "(S (NP NNS) (VP VBP RB (ADJP JJ)))",
    ),
    "noun predicate": (
        "Ann/PROPN says/VERB dogs/NOUN have/AUX been/AUX friends/NOUN",
        "subject(says,Ann) complement_clause(says,friends) predicate(dogs,friends)",
        "nsubj@2 root@0 nsubj@6 aux@6 cop@6 ccomp@2",
        "nsubj@2 ROOT@0 nsubj@5 aux@5 ccomp@2 attr@5",
        "subj@2 root@0 subj@4 comp:obj@2 comp:aux@tense@4 comp:pred@5",
        "sb@2 ROOT@0 sb@4 oc@2 oc@4 pd@5",
        "(S (NP NNP) (VP VBZ (SBAR (S (NP NNS) (VP VBP (VP VBN (NP-PRD NNS)))))))",
    ),
    "prepositional predicate": (
        "Paris/PROPN is/AUX in/ADP France/PROPN",
        "prep:in(Paris,France)",
        "nsubj@4 cop@4 case@4 root@0",
        "nsubj@2 ROOT@0 prep@2 pobj@3",
        "subj@2 root@0 comp:pred@2 comp:obj@3",
        "(S (NP NNP) (VP VBZ (PP-LOC-PRD IN (NP NNP))))",
        "(S (NP NNP) (VP VBZ (PP IN (NP NNP))))",
    ),
    "genitive predicate": (
        "it/PRON is/AUX Ann/PROPN 's/PART",
        "predicate(it,Ann)",
        "nsubj@3 cop@3 root@0 case@3",
        "nsubj@2 ROOT@0 attr@2 case@3",
        "(S (NP PRP) (VP VBZ (NP-PRD NNP POS)))",
    ),
    "clausal predicate": (
        "plans/NOUN are/AUX to/PART leave/VERB",
        "predicate(plans,leave)",
        "nsubj:outer@4 cop@4 mark@4 root@0",
        "nsubj@2 ROOT@0 aux@4 xcomp@2",
        "(S (NP NNS) (VP VBP (S-PRD (VP TO (VP VB)))))",
    ),
    "inverted copula": (
        "are/AUX dogs/NOUN friends/NOUN",
        "predicate(dogs,friends)",
        "cop@3 nsubj@3 root@0",
        "(SQ VBP (NP NNS) (NP NNS))",
    ),
    "linking verb": (
        "dogs/NOUN seem/VERB happy/ADJ",
        "subject(seem,dogs) complement(seem,happy)",
        "nsubj@2 root@0 xcomp@2",
        "nsubj@2 ROOT@0 oprd@2",
        "nsubj@2 ROOT@0 acomp@2",
        "(S (NP NNS) (VP VBP (ADJP JJ)))",
    ),
    "existential": (
        "there/PRON are/VERB dogs/NOUN",
        "subject(are,dogs)",
        "expl@2 root@0 nsubj@2",
        "expl@2 ROOT@0 attr@2",
        "(S (NP-SBJ EX) (VP VBP (NP-PRD NNS)))",
    ),
    "passive": (
        "cats/NOUN were/AUX chased/VERB by/ADP dogs/NOUN",
        "object(chased,cats) subject(chased,dogs)",
        "nsubj:pass@3 aux:pass@3 root@0 case@5 obl:agent@3",
        "nsubj:pass@3 aux:pass@3 root@0 case@5 obl@3",
        "nsubjpass@3 auxpass@3 root@0 case@5 nmod@3",
        "nsubjpass@3 auxpass@3 ROOT@0 agent@3 pobj@4",
        "nsubjpass@3 auxpass@3 root@0 prep@3 pobj@4",
        "subj@pass@2 root@0 comp:aux@pass@2 comp:obl@agent@3 comp:obj@4",
        "sb@2 ROOT@0 oc@2 sbp@3 nk@4",
        "(S (NP NNS) (VP VBD (VP VBN (PP IN (NP-LGS NNS)))))",
    ),
    "passive with a manner tag": (
        "it/PRON was/AUX sent/VERB by/ADP mail/NOUN",
        "object(sent,it) prep:by(sent,mail)",
        "(S (NP-SBJ PRP) (VP VBD (VP VBN (PP-MNR IN (NP NN)))))",
    ),
    "active perfect": (
        "prices/NOUN have/AUX risen/VERB by/ADP half/NOUN",
        "subject(risen,prices) prep:by(risen,half)",
        "nsubj@3 aux@3 root@0 case@5 obl@3",
        "nsubj@3 aux@3 ROOT@0 prep@3 pobj@4",
        "(S (NP NNS) (VP VBP (VP VBN (PP IN (NP NN)))))",
    ),
    "ditransitive": (
        "give/VERB Ann/PROPN tea/NOUN",
        "indirect_object(give,Ann) object(give,tea)",
        "root@0 iobj@1 obj@1",
        "ROOT@0 dative@1 dobj@1",
        "ROOT@0 da@1 oa@1",
        "(VP VB (NP NNP) (NP NN))",
    ),
    "prepositional dative": (
        "give/VERB tea/NOUN to/ADP Ann/PROPN",
        "object(give,tea) prep:to(give,Ann)",
        "root@0 obj@1 case@4 obl@1",
        "ROOT@0 dobj@1 dative@1 pobj@3",
        "(VP VB (NP NN) (PP-DTV TO (NP NNP)))",
    ),
    "passive ditransitive": (
        "Ann/PROPN was/AUX given/VERB tea/NOUN",
        "indirect_object(given,Ann) object(given,tea)",
        "nsubj:pass@3 aux:pass@3 root@0 obj@3",
        "(S (NP NNP) (VP VBD (VP VBN (NP NN))))",
    ),
    "possessor and name": (
        "Ann/PROPN Lee/PROPN 's/PART dog/NOUN",
        "noun_modifier(Lee,Ann) possessor(dog,Lee)",
        "nmod:poss@4 flat@1 case@1 root@0",
        "nmod@4 name@1 case@1 root@0",
        "compound@2 poss@4 case@2 ROOT@0",
        "(NP (NP NNP NNP POS) NN)",
    ),
    "coordination": (
        "tea/NOUN ,/PUNCT milk/NOUN and/CCONJ jam/NOUN",
        "conjunct(tea,milk) conjunct(milk,jam)",
        "root@0 punct@3 conj@1 cc@5 conj@1",
        "root@0 punct@1 conj@1 cc@1 conj@1",
        "ROOT@0 punct@1 conj@1 cc@3 conj@3",
        "ROOT@0 punct@1 cj@1 cd@3 cj@4",
        "(NP NN , NN CC NN)",
        "(NP (NP NN) , (NP NN) CC (NP NN))",
    ),
    "coordinated modifiers": (
        "red/ADJ and/CCONJ blue/ADJ cars/NOUN",
        "conjunct(red,blue) adjective_modifier(cars,red)",
        "amod@4 cc@3 conj@1 root@0",
        "(NP JJ CC JJ NNS)",
    ),
    "subject relative": (
        "dogs/NOUN that/PRON chase/VERB cats/NOUN",
        "subject(chase,dogs) object(chase,cats)",
        "root@0 nsubj@3 acl:relcl@1 obj@3",
        "ROOT@0 nsubj@3 relcl@1 dobj@3",
        "ROOT@0 sb@3 rc@1 oa@3",
        "(NP (NP NNS) (SBAR (WHNP-1 WDT) (S (VP VBP (NP NNS)))))",
        "(NP (NP NNS) (SBAR (NP-SBJ WDT) (S (VP VBP (NP NNS)))))",
    ),
    "relative after a comma": (
        "dogs/NOUN ,/PUNCT which/PRON bark/VERB",
        "subject(bark,dogs)",
        "root@0 punct@4 nsubj@4 acl@1",
        "ROOT@0 punct@1 nsubj@4 relcl@1",
        "(NP (NP NNS) , (SBAR (WHNP WDT) (S (VP VBP))))",
    ),
    "object relative": (
        "cats/NOUN that/PRON dogs/NOUN chase/VERB",
        "subject(chase,dogs) object(chase,cats)",
        "root@0 obj@4 nsubj@4 acl:relcl@1",
        "root@0 dobj@4 nsubj@4 rcmod@1",
        "(NP (NP NNS) (SBAR (WHNP WDT) (S (NP NNS) (VP VBP))))",
    ),
    "relative without a relative pronoun": (
        "cats/NOUN we/PRON chase/VERB",
        "subject(chase,we) modifier_clause(cats,chase)",
        "root@0 nsubj@3 acl:relcl@1",
        "(NP (NP NNS) (SBAR (S (NP PRP) (VP VBP))))",
    ),
    "reduced passive": (
        "cats/NOUN chased/VERB by/ADP dogs/NOUN",
        "subject(chased,dogs) object(chased,cats)",
        "root@0 acl@1 case@4 obl:agent@2",
        "root@0 acl@1 case@4 obl@2",
        "ROOT@0 acl@1 agent@2 pobj@3",
        "(NP (NP NNS) (VP VBN (PP IN (NP NNS))))",
    ),
    "object control": (
        "ask/VERB Ann/PROPN to/PART leave/VERB today/NOUN",
        "object(ask,Ann) open_clause(ask,leave) oblique(leave,today)",
        "root@0 obj@1 mark@4 xcomp@1 obl:tmod@4",
        "ROOT@0 dobj@1 aux@4 xcomp@1 npadvmod@4",
        "root@0 comp:obj@1 comp:obl@x@1 comp:obj@3 udep@tmod@4",
        "ROOT@0 oa@1 pm@4 oc@1 mo@4",
        "(VP VB (S (NP-SBJ NNP) (VP TO (VP VB (NP-TMP NN)))))",
    ),
    "parenthetical": (
        "loci/NOUN [/PUNCT QTLs/NOUN ]/PUNCT",
        "apposition(loci,QTLs)",
        "root@0 punct@3 appos@1 punct@3",
        "(NP NNS -LRB- NNS -RRB-)",
        "(NP NNS (PRN -LRB- (NP NNS) -RRB-))",
    ),
    "passive marked on the verb": (
        "kapı/NOUN açıldı/VERB/Voice=Pass",
        "object(açıldı,kapı)",
        "nsubj@2 root@0",
        "subj@2 root@0",
    ),
    "causative passive": ("ev/NOUN yaptırıldı/VERB/Voice=CauPass", "object(yaptırıldı,ev)", "nsubj@2 root@0"),
    "deponent": (
        "miles/NOUN ducem/NOUN sequitur/VERB/Voice=Pass",
        "subject(sequitur,miles) object(sequitur,ducem)",
        "nsubj@3 obj@3 root@0",
    ),
    "German passive without an agent": (
        "Brot/NOUN werden/AUX gebacken/VERB/_/VVPP",
        "object(gebacken,Brot)",
        "sb@2 ROOT@0 oc@2",
        "subj@2 root@0 comp:aux@pass@2",
    ),
    "German perfect": ("Ann/PROPN haben/AUX gelacht/VERB/_/VVPP", "subject(gelacht,Ann)", "sb@2 ROOT@0 oc@2"),
    "personal pronoun first in a relative clause": (
        "time/NOUN we/PRON have/VERB tea/NOUN",
        "modifier_clause(time,have) subject(have,we) object(have,tea)",
        "root@0 nsubj@3 acl:relcl@1 obj@3",
        "(NP (NP NN) (SBAR (S (NP PRP) (VP VBP (NP NN)))))",
        "(NP (NP NN) (SBAR (S (NP PP) (VP VHP (NP NN)))))",
    ),
    "pronoun of another type": (
        "jour/NOUN ,/PUNCT cela/PRON/PronType=Dem prit/VERB fin/NOUN",
        "modifier_clause(jour,prit) subject(prit,cela) object(prit,fin)",
        "root@0 punct@4 nsubj@4 acl:relcl@1 obj@4",
    ),
    "relative pronoun by its type": (
        "Hund/NOUN der/PRON/PronType=Dem,Rel bellt/VERB",
        "subject(bellt,Hund)",
        "root@0 nsubj@3 acl@1",
        "root@0 subj@3 mod@relcl@1",
    ),
    "relative pronoun by its tag": (
        "dogs/NOUN who/PRON/_/WP bark/VERB",
        "subject(bark,dogs)",
        "ROOT@0 nsubj@3 relcl@1",
    ),
    "infinitive that modifies a noun": (
        "желание/NOUN купить/VERB/VerbForm=Inf дом/NOUN",
        "modifier_clause(желание,купить) object(купить,дом)",
        "root@0 acl@1 obj@2",
        "root@0 mod@1 comp:obj@2",
    ),
    "active participle": ("gelen/VERB/Tense=Pres|VerbForm=Part adam/NOUN", "subject(gelen,adam)", "acl@2 root@0"),
    "passive participle": (
        "yazılan/VERB/Tense=Pres|VerbForm=Part|Voice=Pass kitap/NOUN",
        "object(yazılan,kitap)",
        "acl@2 root@0",
    ),
    "participle with its own subject": (
        "onu/PRON gördüğüm/VERB/Person[psor]=1|VerbForm=Part gün/NOUN",
        "object(gördüğüm,onu) modifier_clause(gün,gördüğüm)",
        "obj@2 acl@3 root@0",
    ),
    "bare genitive": (
        "Haus/NOUN/Case=Nom des/DET Vaters/NOUN/Case=Gen",
        "possessor(Haus,Vaters)",
        "root@0 det@3 nmod@1",
        "ROOT@0 nk@3 ag@1",
        "root@0 det@3 udep@1",
    ),
    "agreement in case": (
        "der/DET Stadt/NOUN/Case=Dat Ulm/PROPN/Case=Dat",
        "noun_modifier(Stadt,Ulm)",
        "det@2 root@0 nmod@2",
        "nk@2 ROOT@0 nk@2",
    ),
    "cases": (
        "sabah/NOUN/Case=Nom evden/NOUN/Case=Abl okula/NOUN/Case=Dat gitti/VERB",
        "oblique(gitti,sabah) case:ablative(gitti,evden) case:dative(gitti,okula)",
        "obl@4 obl@4 obl@4 root@0",
        "udep@4 udep@4 udep@4 root@0",
    ),
    "case under an adposition": ("жил/VERB в/ADP доме/NOUN/Case=Loc", "prep:в(жил,доме)", "root@0 case@3 obl@1"),
    "English reflexive": ("went/VERB myself/PRON/Case=Acc", "oblique(went,myself)", "root@0 obl:unmarked@1"),
    "dative argument": (
        "помог/VERB брату/NOUN/Case=Dat",
        "indirect_object(помог,брату)",
        "root@0 obl:arg@1",
        "root@0 iobj@1",
        "root@0 comp:obl@1",
    ),
    "instrumental argument": (
        "управлял/VERB заводом/NOUN/Case=Ins",
        "case:instrumental(управлял,заводом)",
        "root@0 obl:arg@1",
        "root@0 iobj@1",
        "root@0 comp:obl@1",
    ),
    "argument without a case": ("pèse/VERB tonnes/NOUN", "oblique(pèse,tonnes)", "root@0 obl:arg@1"),
    "light verb": (
        "Ali/PROPN treni/NOUN tercih/NOUN etti/VERB",
        "subject(etti,Ali) object(etti,treni) light_verb_complement(etti,tercih)",
        "nsubj@4 obj@4 compound:lvc@4 root@0",
        "nsubj@3 obj@3 root@0 compound:lvc@3",
        "nsubj@3 obj@3 root@0 compound@3",
        "subj@4 comp:obj@4 compound@lvc@4 root@0",
    ),
    "outer subject without a copula": ("Ann/PROPN left/VERB", "subject(left,Ann)", "nsubj:outer@2 root@0"),
    "topic beside a subject": (
        "象/NOUN 鼻/NOUN 長い/ADJ",
        "dependent(長い,象) predicate(鼻,長い)",
        "nsubj:outer@3 nsubj@3 root@0",
    ),
    "finite clausal predicate": (
        "truth/NOUN is/AUX that/SCONJ dogs/NOUN bark/VERB",
        "predicate(truth,bark) subject(bark,dogs)",
        "nsubj:outer@5 cop@5 mark@5 nsubj@5 root@0",
        "subj@2 root@0 comp:pred@2 subj@5 comp:obj@3",
    ),
    "comparative complement": (
        "größer/ADJ als/ADP Ann/PROPN",
        "prep:als(größer,Ann)",
        "root@0 case@3 obl@1",
        "ROOT@0 cm@3 cc@1",
    ),
    "comparative adverb": (
        "more/ADV than/ADP dogs/NOUN",
        "prep:than(more,dogs)",
        "root@0 case@3 obl@1",
        "root@0 comp:obj@1 comp:obj@2",
    ),
    "benefactive": (
        "bake/VERB Ann/PROPN bread/NOUN",
        "indirect_object(bake,Ann) object(bake,bread)",
        "(VP VB (NP-BNF NNP) (NP NN))",
        "(VP VV (NP NP) (NP NN))",
    ),
    "prepositional benefactive": (
        "bake/VERB bread/NOUN for/ADP Ann/PROPN",
        "object(bake,bread) prep:for(bake,Ann)",
        "(VP VB (NP NN) (PP-BNF IN (NP NNP)))",
    ),
    "object with an adposition": (
        "veo/VERB a/ADP Ana/PROPN",
        "object(veo,Ana)",
        "root@0 case@3 obj@1",
        "root@0 comp:obj@1 comp:obj@2",
    ),
    "predicate beside an expletive": (
        "it/PRON is/AUX very/ADV easy/ADJ to/PART go/VERB",
        "adverb_modifier(easy,very) subject_clause(easy,go)",
        "expl@4 cop@4 advmod@4 root@0 mark@6 csubj@4",
        "subj@expl@2 root@0 mod@4 comp:pred@2 comp:obj@agent@2 comp:obj@5",
    ),
    "idiom of three words": (
        "left/VERB in/ADP spite/NOUN of/ADP rain/NOUN",
        "prep:in_spite_of(left,rain)",
        "root@0 case@5 fixed@2 fixed@2 obl@1",
        "root@0 mod@1 unk@2 unk@3 comp:obj@2",
        "root@0 mod@1 unk@2 unk@3 comp:obj@4",
    ),
    "adverbial idiom": (
        "try/VERB at/ADP least/ADJ",
        "adverb_modifier(try,at)",
        "root@0 advmod@1 fixed@2",
        "root@0 mod@1 unk@2",
    ),
    "two clause markers": (
        "part/VERB sans/ADP que/SCONJ Ann/PROPN parle/VERB",
        "adverbial_clause(part,parle) subject(parle,Ann)",
        "root@0 mark@5 mark@5 nsubj@5 advcl@1",
        "root@0 mod@1 comp:obj@2 subj@5 comp:obj@3",
    ),
    "postposition": ("Tokyo/PROPN ni/ADP iku/VERB", "prep:ni(iku,Tokyo)", "obl@3 case@1 root@0"),
    "unknown labels": ("a/X b/X c/X d/X", "OBJA(a,b) k1:x(a,c) dependent(a,d)", "S@0 OBJA@1 k1:x@1 _@1"),
    "unknown phrases and tags": ("a/X b/X", "dependent(a,b)", "(Q Y (R Z))"),
}


def parse_sentence(tagged_words, annotation):
    words, tags, feats, xpos = zip(*([*item.split("/"), "_", "_"][:4] for item in tagged_words.split()), strict=True)
    if not annotation.startswith("("):
        labels, heads = zip(*(item.rsplit("@", 1) for item in annotation.split()), strict=True)
        lines = map("\t".join, zip(words, ["_"] * len(words), tags, xpos, labels, heads, strict=True))
        annotations = "\n".join(f"{text}\t_\t_\t_" for text in feats)
        return Sentence("\n".join(lines).encode(), "dependency", annotations=annotations.encode())
    lines = []
    opened = ""
    for item in annotation.split():
        if item.startswith("("):
            opened += item
        else:
            lines.append(f"{words[len(lines)]}\t_\t{item.rstrip(')')}\t_\t{opened or '_'}\t{item.count(')')}")
            opened = ""
    return Sentence("\n".join(lines).encode(), "constituency")


def list_links(sentence, is_selected=names.is_content_relation):
    (triples,) = iter_triples([sentence])
    words = sentence.words
    links = (f"{name}({words[head]},{words[token]})" for name, head, token in triples if is_selected(name))
    return sorted(link.replace(" ", "_") for link in links)


@pytest.mark.parametrize("case", CASES)
def test_every_scheme_gives_the_expected_links(case, jit_mode):
    words, expected, *annotations = CASES[case]
    for annotation in annotations:
        assert list_links(parse_sentence(words, annotation)) == sorted(expected.split()), annotation


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("coordination", "coordinator(jam,and)"),
        ("passive", "auxiliary(chased,were) case_marker(dogs,by)"),
        ("noun predicate", "auxiliary(friends,have) copula(friends,been)"),
        ("multiword preposition", "case_marker(rain,because) case_marker(rain,of)"),
        ("subject relative", "clause_marker(chase,that)"),
        ("object control", "clause_marker(leave,to)"),
    ],
)
def test_function_words_attach_to_content_words(case, expected, jit_mode):
    words, _, *annotations = CASES[case]
    for annotation in annotations:
        links = list_links(parse_sentence(words, annotation), (names.FUNCTION_RELATIONS - {"punctuation"}).__contains__)
        assert links == expected.split(), annotation


@pytest.mark.parametrize(
    "case",
    ["transitive", "preposition", "passive", "noun predicate", "coordination", "subject relative", "existential"],
)
def test_brackets_give_the_ud_tree(case, jit_mode):
    words, _, expected, *_, brackets = CASES[case]
    links = derive_dependencies(build_tree_batch([parse_sentence(words, brackets)]))
    items = [f"{links.label_texts[label]}@{head}" for head, label in zip(links.heads, links.labels, strict=True)]
    assert items == expected.split()


def test_prepositions_are_named_by_lemma_except_participles(jit_mode):
    rows = [
        "rose\trise\tVERB\t_\troot\t0",
        "according\taccord\tVERB\t_\tcase\t4",
        "to\tto\tADP\t_\tfixed\t2",
        "Ann\tAnn\tPROPN\t_\tobl\t1",
        "d'\tde\tADP\t_\tcase\t6",
        "Arles\tArles\tPROPN\t_\tnmod\t4",
    ]
    sentence = Sentence("\n".join(rows).encode(), "dependency")
    assert list_links(sentence) == ["prep:according_to(rose,Ann)", "prep:de(Ann,Arles)"]


@pytest.mark.parametrize(
    ("relation", "from_governor", "from_dependent", "preposition"),
    [
        ("indirect_object", "indirect object", "indirect object of", None),
        ("has_subject", "subject of", "subject", None),
        ("prep:out of", "out of X", "X out of", "out of"),
        ("has_prep:in", "X in", "in X", "in"),
        ("case:dative", "dative", "dative of", None),
        ("conjunct", "and/or", "and/or", None),
        ("has_k_1", "has_k_1", "has_k_1 of", None),
    ],
)
def test_relation_names(relation, from_governor, from_dependent, preposition):
    assert names.describe_relation(relation, from_governor=True) == from_governor
    assert names.describe_relation(relation, from_governor=False) == from_dependent
    assert names.get_preposition(relation) == preposition
    assert names.is_symmetric(relation) == (from_governor == from_dependent)


def test_treetagger_tags():
    assert list(map(get_universal_tag, ["NP", "PP", "PPZ", "VDZ"])) == ["PROPN", "PRON", "PRON", "VERB"]


def test_universal_tags():
    expected = {"NNS": "NOUN", "NNP": "PROPN", "VBZ": "VERB", "-LRB-": "PUNCT", "ADJ": "ADJ", "ADJA": "ADJA", "": ""}
    assert {tag: get_universal_tag(tag) for tag in expected} == expected


def test_one_sentence_does_not_import_numba():
    program = f"""
import sys
from {__name__} import CASES, list_links, parse_sentence
words, _, *annotations = CASES["passive"]
assert all(list_links(parse_sentence(words, annotation)) for annotation in annotations)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=hdstore.__path__[0] + "/..")


def test_bracketed_gum_agrees_with_ud(corpora, tmp_path):
    shutil.unpack_archive(corpora / "gum-ud.tar.xz", tmp_path, filter="data")
    agreement = measure_agreement(read_pairs(corpora / "gum", tmp_path / "gum-ud", held_out=True))
    assert min(agreement[name].f1 for name in ("subject", "object", "adjective_modifier")) > 0.85
