"""The words of headers and statuses, reduced to one English term each.

`Qty Rcvd`, `received_quantity` and `Cantidad recibida` all come to the terms {quantity, received}, so a column or
status needs to be declared in one spelling only.
"""

import re
import unicodedata
from functools import lru_cache

CURRENCY = r"[$€£¥₹]|\b(?:usd|eur|gbp|chf|cad|aud|jpy|mxn)\b"

# Each line is a term, then its abbreviations and its German, French and Spanish forms.
_ENTRIES = """
item items article articles artikel artículo artículos art product products produkt produit producto
no nr num number nummer numéro número nro
code código cód
ref reference référence referencia referenz réf
name nom nombre
description desc descr bezeichnung beschreibung désignation libellé descripción
quantity qty quantities menge anzahl stückzahl quantité quantités qté cantidad cant ctd
unit einheit einh unité unidad
units einheiten stück stk unités unidades uds
unitary unitaire unitario
uom um udm
measure mesure medida
date datum fecha dt
day days tag tage tagen jour jours día días
week weeks wk wks woche wochen semaine semaines semana semanas
month months mo mth mths monat monate monaten mois mes meses
quarter qtr quartal trimestre
year years yr yrs jahr jahre année an ans año años
period periode período
working work business bus arbeits ouvré ouvrés ouvrables hábil hábiles laborables
calendar kalender calendaires naturales
time zeit temps tiempo
lead
delay délai plazo frist
start starting beginning begin beginn anfang début inicio
end ending ende fin
from von ab desde
to until bis hasta au
valid gültig valide válido
order orders ordered ord bestell bestellung bestellt bestellte auftrag auftrags commande commandé commandée
order ordering commandes pedido pedidos pedida
purchase purchasing purch buy buying einkauf einkaufs achat compra
sale sales selling sell verkauf verkaufs vente ventes venta ventas
sold verkauft verkaufte vendu vendue vendus vendues vendido vendida vendidos vendidas
procurement beschaffung beschaffungs approvisionnement appro aprovisionamiento
replenishment replen wiederbeschaffung wiederbeschaffungs réapprovisionnement réappro reposición
delivery deliver liefer lieferung livraison entrega
received rcvd recd recvd recv rcv delivered geliefert gelieferte erhalten erhaltene eingegangen reçu reçue
received livré livrée réceptionné réceptionnée recibido recibida recibidas entregado entregada servido servida
received arrived
receipt eingang eingangs wareneingang réception recepción
shipped ship dispatched despatched fulfilled versendet versandt expédié expédiée enviado enviada
expected erwartet voraussichtlich prévu prévue previsto prevista
open offen offene ouvert ouverte abierto abierta
remaining rest restant restante reste reliquat
pending ausstehend attente pendiente
partial partially partly teil teilweise partiel partielle partiellement parcial parcialmente
complete completed abgeschlossen terminé terminée completado completada completo vollständig
closed geschlossen erledigt fermé fermée clôturé clôturée soldé soldée cerrado cerrada
cancelled canceled storniert annulé annulée cancelado cancelada anulado anulada
confirmed bestätigt confirmé confirmée confirmado confirmada
released freigegeben libéré liberado
rejected abgelehnt rejeté rejetée refusé refusée rechazado rechazada
draft entwurf brouillon borrador
quote quotation estimate angebot devis presupuesto cotización
invoice rechnung rechnungs facture factura
invoiced billed fakturiert facturée facturado facturada
paid bezahlt payé payée pagado pagada
return returns retoure retouren rückgabe retour retours devolución devoluciones
returned retourniert retourné retournée devuelto devuelta
credit crédito
document doc beleg documento
posting buchung buchungs
type typ tipo
status statut estado estatus
state état
active aktiv actif activo activa
inactive inaktiv inactif inactivo inactiva
discontinued ausgelaufen eingestellt arrêté arrêtée abandonné descatalogado descontinuado
obsolete veraltet obsoleto
blocked block gesperrt gesperrter sperr bloqué bloquée bloqueado bloqueada
quarantine quarantined quarantäne quarantaine cuarentena
damaged damage damages defect defects beschädigt defekt defective endommagé abîmé dañado
quality qualität qualitäts qualité calidad
inspection prüfung contrôle inspección
reserved reserviert reservierte reservierter réservé réservée reservado reservada comprometido
available avail verfügbar verfügbare verfügbarer disponible dispo
stock inventory bestand bestands lagerbestand existencia existencias inventario
warehouse whse lager entrepôt dépôt almacén bodega
store filiale magasin tienda sucursal
location standort ubicación
supplier vendor lieferant lieferanten fournisseur proveedor
price preis prix precio
cost kosten coût coste costo
value amount amt revenue turnover wert betrag umsatz valeur montant valor importe
net netto neto
min minimum mindest minimale mínimo mínima mini
max maximum höchst maximale máximo máxima maxi
multiple multiples mult múltiplo
lot los lote
physical physique físico
finished fini terminado
event evento événement
rate taux tasa
weight gewicht gewichts poids peso
volume volumen
length länge längen longueur longitud
tax steuer taxe impuesto
payment zahlung zahlungs paiement pago
customer kunde kunden client cliente
factor faktor facteur coefficient
conversion conv umrechnung umrechnungs
size größe taille talla tamaño
colour color farbe couleur coloris
variant variante
parent padre
component komponente komponenten composant componente
scrap ausschuss rebut merma
yield ausbeute rendement rendimiento
loss verlust perte pérdida
percent pct percentage prozent
expiry expiration péremption caducidad ablauf verfall
case cases caisse caisses colis
box boxes boîte boîtes caja cajas schachtel
carton cartons ctn karton kartons
pack packs gebinde packung packungen paquet paquets paquete paquetes
pallet pallets palette paletten palettes palé palés
"""
_FILLERS = "of the in is per pro je par por de du des d la l del en"

Terms = frozenset[str]


def words(text: str) -> list[str]:
    """The words and numbers of a text, in lower case and without accents."""
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", text.casefold())


@lru_cache(maxsize=100_000)
def plain(text: str) -> str:
    """A text without case, accents, spaces or punctuation."""
    return "".join(words(text))


def _folded(word: str) -> str:
    """A word with ae, oe and ue shortened, as German without umlauts writes them for ä, ö and ü."""
    return re.sub("([aou])e", r"\1", word)


_TERMS = {_folded(plain(word)): line.split()[0] for line in _ENTRIES.splitlines() for word in line.split()}
_PARTS = {word: term for word, term in _TERMS.items() if len(word) > 2 or term == "no"} | {"id": "id"}
_COMPOUND = re.compile("(.{3,})(menge|nummer|nr|datum|zeit|einheit|status|bestand|preis|grosse)")


@lru_cache(maxsize=100_000)
def _split(word: str) -> tuple[str, ...]:
    """The terms of a compound such as `Mindestbestellmenge`, or none if it is not wholly made of them."""
    if word in _PARTS:
        return (_PARTS[word],)
    for cut in range(min(len(word), 20), 1, -1):
        if word[:cut] in _PARTS and (rest := _split(word[cut:])):
            return (_PARTS[word[:cut]], *rest)
    return ()


def _with_unknown_stem(word: str) -> tuple[str, ...]:
    """The terms of a German compound such as `Absatzmenge`, of which only the last part is in the glossary."""
    found = _COMPOUND.fullmatch(word)
    return (found[1], _TERMS[found[2]]) if found else (word,)


@lru_cache(maxsize=100_000)
def terms(text: str) -> Terms:
    """The terms of a text. A currency is the term `currency`, and a word not in the glossary stands for itself."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", text[:200])
    text = re.sub(r"\b(\w)/(\w)\b", r"\1\2", text)  # U/M, L/T
    text = re.sub(CURRENCY, " currency ", text, flags=re.IGNORECASE)
    found: set[str] = set()
    for word in words(text.replace("%", " percent ").replace("#", " no ").replace("°", "o ")):
        key = _folded(word)
        found.update([_TERMS[key]] if key in _TERMS else _split(key) or _with_unknown_stem(word))
    return frozenset(found.difference(_FILLERS.split()))


def resembles(text: str, patterns: str) -> bool:
    """Whether a text fits one of the patterns, which are separated by commas.

    `min order|lot -value` asks for the term min, one of order and lot, and no value.
    """
    found = terms(text)
    return any(
        all(found.isdisjoint(group.lstrip("-").split("|")) == group.startswith("-") for group in groups)
        for pattern in patterns.split(",")
        if (groups := pattern.split())
    )
