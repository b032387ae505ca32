package io.pocketmq.filter;

import io.pocketmq.internal.arguments.Checks;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Cuts the text of a SQL filter into tokens, and words the errors that point into it. */
final class SqlLexer {
    enum Kind {
        NAME,
        QUOTED_NAME,
        KEYWORD,
        SYMBOL,
        NUMBER,
        TEXT,
        END
    }

    /** A token. The value of a keyword is in upper case, and that of a text or a quoted name is without its quotes. */
    record Token(Kind kind, String value, int start, int end) {
        /** Returns whether this is the symbol or the word, which is given in upper case. */
        boolean is(String spelling) {
            return switch (kind) {
                case NAME -> upperCase(value).equals(spelling);
                case KEYWORD, SYMBOL -> value.equals(spelling);
                case QUOTED_NAME, NUMBER, TEXT, END -> false;
            };
        }
    }

    /** LIKE and ESCAPE are left out: RocketMQ lets properties have those names. */
    private static final Set<String> KEYWORDS = Set.of(
            "AND", "OR", "NOT", "IS", "NULL", "TRUE", "FALSE", "BETWEEN", "IN", "CONTAINS", "STARTSWITH", "ENDSWITH");

    private static final List<String> SYMBOLS = List.of("<>", "<=", ">=", "<", ">", "=", "(", ")", ",", "+", "-");
    private static final int BYTE_ORDER_MARK = 0xFEFF;

    /** Characters that are taken for an operator or a quote, and not for a part of a name that lacks its quotes. */
    private static final String NAME_BOUNDS = "=<>(),+*!&|'\"";

    private final String text;
    private int at;

    SqlLexer(String text) {
        this.text = text;
    }

    static boolean isNamePart(int c) {
        return Character.isLetterOrDigit(c) || c == '_' || c == '$';
    }

    /** Returns whether a name can be written without quotes. */
    static boolean isPlainName(String name) {
        return !Character.isDigit(name.codePointAt(0))
                && name.codePoints().allMatch(SqlLexer::isNamePart)
                && !KEYWORDS.contains(upperCase(name));
    }

    Token next() {
        skipSpace();
        int start = at;
        if (at == text.length()) {
            return new Token(Kind.END, "", start, at);
        }
        int c = text.codePointAt(at);
        if (c == '\'') {
            return quoted(Kind.TEXT, "'");
        } else if (c == '"') {
            return quotedName();
        } else if (digitAt(at) || (c == '.' && digitAt(at + 1))) {
            return number();
        } else if (isNamePart(c) && !Character.isDigit(c)) {
            return word();
        } else if (text.startsWith("==", at)) {
            throw error(at, "write \"=\" for \"==\"");
        }
        for (String symbol : SYMBOLS) {
            if (text.startsWith(symbol, at)) {
                at += symbol.length();
                return new Token(Kind.SYMBOL, symbol, start, at);
            }
        }
        String advice = switch (c) {
            case '!' -> ": write \"<>\" or NOT";
            case '&' -> ": write AND";
            case '|' -> ": write OR, or use a TagFilter";
            case '*' -> ": TRUE passes every message";
            default -> adviceToQuoteNameAt(at);
        };
        throw error(at, Checks.quote(Character.toString(c)) + " is not allowed" + advice);
    }

    /** Names a token for an error. */
    String describe(Token token) {
        return switch (token.kind()) {
            case END -> "the end";
            case QUOTED_NAME -> "the name " + Checks.quote(token.value());
            default -> Checks.quote(spelling(token));
        };
    }

    /** Returns a token as it was written. */
    String spelling(Token token) {
        return text.substring(token.start(), token.end());
    }

    /** Returns the end of an error's text if the mistake lies in what looks like a name, such as a.b, or else nothing. */
    String adviceToQuoteNameAt(int index) {
        if (index == text.length() || isNameBound(index)) {
            return "";
        }
        int start = index;
        int end = index;
        while (start > 0 && !isNameBound(start - 1) && !(start > 1 && text.startsWith("*/", start - 2))) {
            start--;
        }
        while (end < text.length() && !isNameBound(end)) {
            end++;
        }
        String name = text.substring(start, end);
        boolean isOneWord = name.codePoints().allMatch(SqlLexer::isNamePart) && !Character.isDigit(name.codePointAt(0));
        return isOneWord || name.codePoints().noneMatch(Character::isLetter) ? "" : adviceToQuote(name);
    }

    static String adviceToQuote(String name) {
        return ": if " + Checks.quote(name) + " is a property's name, write it in double quotes";
    }

    private boolean isNameBound(int index) {
        char c = text.charAt(index);
        return isSpace(c) || NAME_BOUNDS.indexOf(c) >= 0 || text.startsWith("/*", index);
    }

    private static boolean isSpace(char c) {
        return Character.isWhitespace(c) || Character.isSpaceChar(c) || c == BYTE_ORDER_MARK;
    }

    IllegalArgumentException error(int index, String problem) {
        int line = 1;
        int lineStart = 0;
        for (int i = 0; i < index; i++) {
            if (text.charAt(i) == '\n' || (text.charAt(i) == '\r' && !text.startsWith("\n", i + 1))) {
                line++;
                lineStart = i + 1;
            }
        }
        return new IllegalArgumentException("The SQL filter " + Checks.quote(text) + " is wrong at "
                + (line == 1 ? "" : "line " + line + ", ") + "column " + (text.codePointCount(lineStart, index) + 1)
                + ": " + problem);
    }

    private void skipSpace() {
        while (at < text.length()) {
            if (isSpace(text.charAt(at))) {
                at++;
            } else if (text.startsWith("--", at)) {
                while (at < text.length() && text.charAt(at) != '\n' && text.charAt(at) != '\r') {
                    at++;
                }
            } else if (text.startsWith("/*", at)) {
                int close = text.indexOf("*/", at + 2);
                if (close < 0) {
                    throw error(at, "the comment is never closed");
                }
                at = close + 2;
            } else {
                return;
            }
        }
    }

    private Token quoted(Kind kind, String quote) {
        int start = at;
        do {
            at = text.indexOf(quote, at + 1) + 1;
            if (at == 0) {
                throw error(start, (kind == Kind.TEXT ? "the quote" : "the name's double quote") + " is never closed");
            }
        } while (text.startsWith(quote, at));
        return new Token(kind, text.substring(start + 1, at - 1).replace(quote + quote, quote), start, at);
    }

    private Token quotedName() {
        Token name = quoted(Kind.QUOTED_NAME, "\"");
        if (name.value().isBlank()) {
            throw error(name.start(), "a property's name is never empty or blank, and text goes in single quotes");
        }
        return name;
    }

    private Token number() {
        int start = at;
        int whole = Decimal.afterDigits(text, at);
        at = Decimal.afterExponent(text, text.startsWith(".", whole) ? Decimal.afterDigits(text, whole + 1) : whole);
        String digits = text.substring(start, at);
        if (at == whole && (text.startsWith("L", at) || text.startsWith("l", at))) {
            at++;
        }
        return new Token(Kind.NUMBER, digits, start, at);
    }

    private Token word() {
        int start = at;
        while (at < text.length() && isNamePart(text.codePointAt(at))) {
            at = text.offsetByCodePoints(at, 1);
        }
        String word = text.substring(start, at);
        String upper = upperCase(word);
        return KEYWORDS.contains(upper)
                ? new Token(Kind.KEYWORD, upper, start, at)
                : new Token(Kind.NAME, word, start, at);
    }

    private boolean digitAt(int index) {
        return index < text.length() && text.charAt(index) >= '0' && text.charAt(index) <= '9';
    }

    /** Folds only ASCII words, because a dotless i or a long s would fold into a keyword. */
    private static String upperCase(String word) {
        return word.chars().allMatch(c -> c < 0x80) ? word.toUpperCase(Locale.ROOT) : word;
    }
}
