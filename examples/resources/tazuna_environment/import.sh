# The id is [STATE_NAMESPACE/]NAME[@CONTEXT].
terraform import tazuna_environment.production production
