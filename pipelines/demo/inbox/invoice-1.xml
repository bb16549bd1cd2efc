<?xml version="1.0" encoding="UTF-8"?>
<Invoice>
  <ID>INV-1001</ID>
  <Subject>Office supplies</Subject>
  <Line>
    <Account>6100</Account>
    <Amount currency="EUR">84.20</Amount>
  </Line>
  <Line>
    <Account>6150</Account>
    <Amount currency="EUR">19.99</Amount>
  </Line>
</Invoice>
