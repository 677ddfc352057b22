import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('builds', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='artifact',
            name='glibc_minor',
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='artifact',
            name='held_by_admin',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='artifact',
            name='original_filename',
            field=models.CharField(default='', max_length=255),
        ),
        migrations.AddField(
            model_name='artifact',
            name='stated',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='artifact',
            name='withdrawal_reason',
            field=models.CharField(default='', max_length=200),
        ),
        migrations.AddField(
            model_name='artifact',
            name='withdrawn',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='notice',
            name='report',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='builds.trialreport'),
        ),
        migrations.AddField(
            model_name='signinlink',
            name='made_by',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='token',
            name='managed',
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name='WheelUpload',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('filename', models.CharField(max_length=255)),
                ('stamp_data', models.JSONField()),
                ('stated', models.JSONField(null=True)),
                ('keeps_original', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('percent', models.PositiveSmallIntegerField(default=0)),
                ('error_data', models.JSONField(null=True)),
                ('artifact', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='builds.artifact')),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='RecipeSecret',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('placeholder', models.CharField(max_length=20)),
                ('value', models.TextField()),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='recipe_secrets', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('placeholder', 'owner'), name='secret_once')],
            },
        ),
    ]
