from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_loads_by_integration"),
    ]

    operations = [
        migrations.AddField(
            model_name="load",
            name="file_digest",
            field=models.TextField(db_default="", default=""),
        ),
    ]
