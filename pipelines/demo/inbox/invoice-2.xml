<?xml version="1.0" encoding="UTF-8"?>
<Invoice>
  <ID>INV-1002</ID>
  <Subject>Freight</Subject>
  <Line>
    <Account>6400</Account>
    <Amount currency="EUR">1250.00</Amount>
  </Line>
</Invoice>
