def test_rows_are_shown_in_the_order_of_the_objects_columns(sales, admin_client):
    sales.build(partitions=[])
    assert admin_client.get(sales.url("data/")).context["sample"].columns == ["Request", "year", "region", "amount"]
