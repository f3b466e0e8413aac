# Bash completion for ulms and ulms-calibrate. Options and settings come from the commands' own help.

# Offers those of the words that begin like the one being typed.
_ulms_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$typed")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

_ulms_help_options() {
    "$@" --help 2>/dev/null | grep -E '^(Usage:| +-)' | grep -oE -- '--[a-z][a-z-]*' | sort -u
}

_ulms_setting_options() {
    "$1" config --help 2>/dev/null | sed -n 's/^  ULMS_\([A-Z_]*\).*/--\1=/p' | tr 'A-Z_' 'a-z-'
}

# The keywords of a setting, if it takes nothing else; other values complete as file names.
_ulms_setting_values() {
    local name=${2#--} keywords='^[A-Za-z]+(, [A-Za-z]+)* or [A-Za-z]+$' values
    name=${name//-/_}
    [[ $name =~ ^[A-Za-z_]+$ ]] || return
    values=$("$1" config --help 2>/dev/null | sed -n "s/^  ULMS_${name^^}: \(.*\) (default.*/\1/p")
    [[ ! $values =~ $keywords ]] || sed 's/,//g; s/ or / /' <<<"${values,,}"
}

# Bash has split --name=value into three words.
_ulms_run() {
    local i=2
    while ((i < COMP_CWORD)) && [[ ${COMP_WORDS[i]} == --?* ]]; do
        if [[ ${COMP_WORDS[i + 1]} != = ]]; then
            ((i += 1))
        elif ((COMP_CWORD > i + 2)); then
            ((i += 3))
        else
            typed=${typed#=}
            _ulms_offer "$(_ulms_setting_values "$1" "${COMP_WORDS[i]}")"
            return
        fi
    done
    if ((i == COMP_CWORD)) && [[ $typed == -* ]]; then
        _ulms_offer --help --report "$(_ulms_setting_options "$1")"
        return
    fi
    [[ ${COMP_WORDS[i]} != -- ]] || ((i += 1))
    ((i != COMP_CWORD)) || _ulms_offer_programs
}

_ulms_offer_programs() {
    [[ $typed == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
}

_ulms() {
    local typed=${COMP_WORDS[COMP_CWORD]} program=${1/#\~/$HOME}
    COMPREPLY=()
    if [[ $program == *ulms-calibrate ]]; then
        [[ $typed != -* ]] || _ulms_offer "$(_ulms_help_options "$program")"
    elif ((COMP_CWORD == 1)); then
        _ulms_offer --help --version "$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')"
    elif [[ ${COMP_WORDS[1]} == run ]]; then
        _ulms_run "$program"
    elif [[ $typed == -* ]]; then
        local settings=
        [[ $("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) != *--SETTING* ]] ||
            settings=$(_ulms_setting_options "$program")
        _ulms_offer "$({ echo --help && _ulms_help_options "$program" "${COMP_WORDS[1]}"; } | sort -u)" "$settings"
    elif [[ ${COMP_WORDS[1]} == doctor ]] && ((COMP_CWORD == 2)); then
        _ulms_offer_programs
    fi
}

complete -o default -F _ulms ulms ulms-calibrate
