# The id is [STATE_NAMESPACE/]NAME[@CONTEXT].
terraform import tazuna_stack.platform platform
