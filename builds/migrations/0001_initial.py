import builds.models.accounts
import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('username', models.CharField(max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()])),
                ('email', models.EmailField(blank=True, max_length=254)),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('builder', 'Builder'), ('admin', 'Admin')], default='viewer', max_length=10)),
                ('is_active', models.BooleanField(default=True)),
                ('wants_email', models.BooleanField(default=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='SignInAttempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('username', models.CharField(db_index=True, max_length=150)),
                ('address', models.CharField(db_index=True, max_length=64)),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='SiteSettings',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('anonymous_downloads', models.BooleanField(default=False)),
                ('webhook_url', models.CharField(blank=True, max_length=1000)),
                ('webhook_secret', models.CharField(default=builds.models.accounts.new_webhook_secret, max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name='Target',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('project', models.CharField(max_length=100)),
                ('variant', models.CharField(db_index=True, max_length=200)),
                ('python', models.CharField(max_length=20)),
                ('platform', models.CharField(max_length=20)),
                ('cpu', models.CharField(max_length=100)),
                ('cuda', models.CharField(max_length=20)),
                ('cpu_extensions', models.CharField(max_length=1200)),
                ('gpu_machine_code', models.CharField(max_length=300)),
                ('gpu_ptx', models.CharField(max_length=300)),
                ('key', models.CharField(max_length=64, unique=True)),
                ('revision', models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64, unique=True)),
                ('name', models.CharField(max_length=100)),
                ('version', models.CharField(default='', max_length=40)),
                ('platform', models.CharField(max_length=20)),
                ('facts_data', models.JSONField()),
                ('source_roots', models.JSONField(default=list)),
                ('joined_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('last_contact_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('stopped', models.BooleanField(default=False)),
                ('cpu_percent', models.FloatField(default=0)),
                ('memory_used_bytes', models.BigIntegerField(default=0)),
                ('disk_use', models.JSONField(default=dict)),
            ],
            options={
                'ordering': ['name', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Build',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('recipe_data', models.JSONField()),
                ('digest', models.CharField(max_length=64)),
                ('release', models.CharField(max_length=100)),
                ('package', models.CharField(max_length=20)),
                ('platform', models.CharField(max_length=20)),
                ('python', models.CharField(max_length=20)),
                ('cpu', models.CharField(max_length=100)),
                ('cuda', models.CharField(default='', max_length=20)),
                ('group', models.CharField(default='', max_length=40)),
                ('jobs', models.PositiveIntegerField(null=True)),
                ('until', models.CharField(default='publish', max_length=20)),
                ('overruled', models.BooleanField(default=False)),
                ('findings', models.JSONField(default=list)),
                ('licence_accepted', models.BooleanField(default=False)),
                ('pinned_source', models.CharField(default='', max_length=100)),
                ('pinned_locks', models.JSONField(default=dict)),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('cancelled', 'Cancelled'), ('lost', 'Lost')], default='queued', max_length=10)),
                ('sent_at', models.DateTimeField(null=True)),
                ('attempt_count', models.PositiveIntegerField(default=0)),
                ('cancel_requested', models.BooleanField(default=False)),
                ('source', models.CharField(default='', max_length=100)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('code', models.CharField(default='', max_length=100)),
                ('message', models.TextField(default='')),
                ('remedy', models.TextField(default='')),
                ('pinned', models.BooleanField(default=False)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='builds', to=settings.AUTH_USER_MODEL)),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='retries', to='builds.build')),
                ('only_worker', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='builds.worker')),
                ('sent_to', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='builds.worker')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='Draft',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('format', models.PositiveSmallIntegerField(default=1)),
                ('answers', models.JSONField(default=dict)),
                ('origin', models.CharField(default='', max_length=200)),
                ('notes', models.JSONField(default=list)),
                ('target_data', models.JSONField(null=True)),
                ('is_unfinished', models.BooleanField(default=False)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='drafts', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['-updated_at'],
            },
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('email', models.EmailField(blank=True, max_length=254)),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('builder', 'Builder'), ('admin', 'Admin')], default='builder', max_length=10)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('invited_by', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Matrix',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=40, unique=True)),
                ('format', models.PositiveSmallIntegerField(default=1)),
                ('recipe_data', models.JSONField()),
                ('cells_data', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='SignInLink',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Artifact',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('filename', models.CharField(db_index=True, max_length=255)),
                ('sha256', models.CharField(db_index=True, max_length=64)),
                ('original_sha256', models.CharField(db_index=True, default='', max_length=64)),
                ('size', models.BigIntegerField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('recipe_data', models.JSONField()),
                ('version', models.CharField(default='', max_length=255)),
                ('requires_python', models.CharField(default='', max_length=200)),
                ('metadata_sha256', models.CharField(default='', max_length=64)),
                ('verification_data', models.JSONField(null=True)),
                ('status', models.CharField(default='', max_length=20)),
                ('published', models.BooleanField(default=False)),
                ('yanked', models.BooleanField(default=False)),
                ('yank_reason', models.CharField(default='', max_length=200)),
                ('pinned', models.BooleanField(default=False)),
                ('uploaded_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('build', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='artifacts', to='builds.build')),
                ('target', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='artifacts', to='builds.target')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='TeamPreset',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(allow_unicode=True, max_length=100, unique=True)),
                ('title', models.CharField(max_length=80)),
                ('summary', models.CharField(default='', max_length=300)),
                ('recipe_data', models.JSONField()),
                ('jobs', models.PositiveIntegerField(null=True)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('scope', models.CharField(choices=[('pip', 'Download wheels'), ('read', 'Read through the API, and download'), ('api', 'Use the API with all my rights'), ('worker', 'Join as a worker')], max_length=10)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('seed', models.CharField(blank=True, max_length=32)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('last_used_at', models.DateTimeField(null=True)),
                ('revoked_at', models.DateTimeField(null=True)),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='TrialReport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('received_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('verification_data', models.JSONField()),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='reports', to='builds.artifact')),
                ('sent_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('claim', models.CharField(default='', max_length=64)),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('cancelled', 'Cancelled'), ('lost', 'Lost')], db_index=True, default='running', max_length=10)),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('heartbeat_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('events_received', models.PositiveIntegerField(default=0)),
                ('stage', models.CharField(default='', max_length=20)),
                ('stages_data', models.JSONField(default=list)),
                ('progress_data', models.JSONField(null=True)),
                ('samples_data', models.JSONField(default=list)),
                ('cache_hits', models.PositiveIntegerField(null=True)),
                ('cache_executed', models.PositiveIntegerField(null=True)),
                ('recoveries_data', models.JSONField(default=list)),
                ('source', models.CharField(default='', max_length=100)),
                ('products_data', models.JSONField(default=list)),
                ('code', models.CharField(default='', max_length=100)),
                ('message', models.TextField(default='')),
                ('remedy', models.TextField(default='')),
                ('log_removed', models.BooleanField(default=False)),
                ('locks_data', models.JSONField(default=dict)),
                ('plan_data', models.JSONField(null=True)),
                ('build', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='builds.build')),
                ('worker', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='attempts', to='builds.worker')),
            ],
            options={
                'ordering': ['number'],
            },
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('channel', models.CharField(choices=[('email', 'Email'), ('webhook', 'Webhook')], max_length=10)),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('due_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, null=True)),
                ('tries', models.PositiveIntegerField(default=0)),
                ('delivered_at', models.DateTimeField(null=True)),
                ('error', models.CharField(blank=True, max_length=300)),
                ('build', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='builds.build')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('build', 'channel'), name='notice_once')],
            },
        ),
        migrations.AddIndex(
            model_name='artifact',
            index=models.Index(fields=['target', '-id'], name='artifact_by_target'),
        ),
        migrations.AddIndex(
            model_name='artifact',
            index=models.Index(fields=['version'], name='artifact_by_version'),
        ),
        migrations.AddConstraint(
            model_name='artifact',
            constraint=models.UniqueConstraint(condition=models.Q(('target__isnull', False)), fields=('filename',), name='wheel_name'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['state', '-id'], name='build_by_state'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['release', '-id'], name='build_by_release'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['package', '-id'], name='build_by_package'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['platform', '-id'], name='build_by_platform'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['python', '-id'], name='build_by_python'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['cuda', '-id'], name='build_by_cuda'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['owner', '-id'], name='build_by_owner'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['digest', '-id'], name='build_by_digest'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['group', '-id'], name='build_by_group'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['finished_at', '-id'], name='build_by_finished_at'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['cpu', '-id'], name='build_by_cpu'),
        ),
        migrations.AddIndex(
            model_name='build',
            index=models.Index(fields=['code', '-id'], name='build_by_code'),
        ),
        migrations.AddConstraint(
            model_name='attempt',
            constraint=models.UniqueConstraint(fields=('build', 'number'), name='attempt_number'),
        ),
    ]
