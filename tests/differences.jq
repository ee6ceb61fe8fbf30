# The first few values in $old that $new lacks or has otherwise. Objects may have gained keys.
def differences($path; $was; $is):
	if $was == $is then empty
	elif ($was | type) != ($is | type) or ($was | type | IN("object", "array") | not) or
		(($was | type) == "array" and ($was | length) != ($is | length))
	then "\($path): \($is | tojson[:80]), expected \($was | tojson[:80])"
	else ($was | keys[]) as $key | differences($path + [$key]; $was[$key]; $is[$key])
	end;

limit(5; differences([]; $old; $new))
