# SPDX-License-Identifier: GPL-2.0
# bash completion for spectune(1)
# shellcheck shell=bash

_spectune() {
	local current=${COMP_WORDS[COMP_CWORD]} words='' i

	case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[2]:-} in
	1:*) words='status run set stats --help --version' ;;
	2:set:*) words='pti pti/max_pages ht-protect stats' ;;
	3:set:pti | 3:set:stats) words='on off' ;;
	3:set:ht-protect) words='off on guest' ;;
	*:stats:*)
		[[ ${COMP_WORDS[COMP_CWORD - 1]} == --interval ]] ||
			words='--json --prometheus --interval'
		;;
	*:status:*) words="--json $(cd /proc && echo [0-9]*)" ;;
	*:run:*)
		for ((i = 2; i < COMP_CWORD; i++)); do
			[[ ${COMP_WORDS[i]} == --?* ]] && continue
			[[ ${COMP_WORDS[i]} == -- ]] && ((i++))
			if declare -F _command_offset >/dev/null; then
				_command_offset "$i"
			elif ((i == COMP_CWORD)); then
				mapfile -t COMPREPLY < <(compgen -c -- "$current")
			fi
			return
		done
		words='--protect --sandbox --domain --lock --untrusted --'
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _spectune spectune
