<?xml version="1.0" encoding="UTF-8"?>
<Invoice>
  <ID>INV-1003</ID>
  <Subject>Repairs</Subject>
  <Line>
    <Account>6300</Account>
    <Amount currency="EUR">310.00</Amount>
  </Line>
  <Line>
    <Account>6300</Account>
    <Amount currency="EUR">45.50</Amount>
  </Line>
  <Line>
    <Account>6150</Account>
    <Amount currency="EUR">12.00</Amount>
  </Line>
</Invoice>
