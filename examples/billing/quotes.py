from datetime import date


def quote_amount(lines, region, vat):
    net = 0
    for line in lines:
        cost = line.unit_price * line.quantity
        if line.quantity >= 100:  # bulk
            cost *= 0.9
        elif line.quantity >= 20:
            cost *= 0.95
        net += cost
    duty = net * vat.get(region, 0.2)
    return round(net + duty, 2)


def remind_customers(invoices, mailer, log):
    sent = []
    for invoice in invoices:
        days = (date.today() - invoice.due).days
        if invoice.paid or invoice.disputed or days < 7:
            continue
        tone = "final" if days > 30 else "friendly"
        body = mailer.render(f"overdue_{tone}.txt", invoice=invoice, days=days)
        mailer.send(invoice.customer.email, "Payment overdue", body)
        log.info("reminded %s", invoice.number)
        sent.append(invoice.number)
    return sent
