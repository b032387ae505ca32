package io.pocketmq.filter;

import io.pocketmq.filter.SqlLexer.Kind;
import io.pocketmq.filter.SqlLexer.Token;
import io.pocketmq.filter.SqlNode.Level;
import io.pocketmq.filter.SqlNode.ValueType;
import io.pocketmq.internal.arguments.Checks;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.function.Supplier;

/**
 * Parses a SQL filter by recursive descent, and checks its types.
 *
 * <pre>
 * or       = and {OR and}
 * and      = not {AND not}
 * not      = NOT not | equality
 * equality = relation [("=" | "&lt;&gt;") relation | IS [NOT] NULL]
 * relation = signed [order signed | [NOT] (BETWEEN signed AND signed | IN list | LIKE text [ESCAPE text] | substring text)]
 * signed   = {"+" | "-"} (literal | name | "(" or ")")
 * </pre>
 *
 * Each NOT is one level of nesting, and so is each parenthesis that does not directly follow one.
 *
 * <p>People also write double quotes where they mean text, and a filter on a property that no message has passes nothing.
 * So where a quoted name could be that mistake, it must be in parentheses: see {@link #compared} and {@link #whole}.
 */
final class SqlParser {
    private static final int MAX_DEPTH = 100;
    private static final long MAX_EXPONENT = 1_000_000_000;

    private final SqlLexer lexer;
    private Token token;
    private boolean afterNot;
    private int depth;

    private SqlParser(String text) {
        lexer = new SqlLexer(text);
        token = lexer.next();
    }

    static SqlNode parse(String text) {
        SqlParser parser = new SqlParser(text);
        Token start = parser.token;
        SqlNode condition = parser.or();
        if (parser.token.kind() != Kind.END) {
            throw parser.expected("AND, OR or the end");
        }
        return parser.whole(parser.require(ValueType.BOOLEAN, condition, start), start);
    }

    /** Refuses a condition that is wrapped in double quotes, as a shell or a properties file may leave it. */
    private SqlNode whole(SqlNode condition, Token start) {
        if (!(condition instanceof SqlNode.Property property)
                || property.name().chars().noneMatch(c -> " =<>".indexOf(c) >= 0)) {
            return condition;
        } else if (start.kind() == Kind.QUOTED_NAME) {
            throw lexer.error(
                    start.start(),
                    "the whole filter is one name in double quotes: remove them, or put it in parentheses if it is a property's name");
        }
        return property.enclosedIfQuoted();
    }

    /**
     * Checks one side of a comparison. Against a literal, a quoted name can only be a name. Against anything else, as in
     * {@code region = "eu"}, it must be in parentheses, which the node that is returned keeps when it is printed.
     */
    private SqlNode compared(SqlNode side, Token start, SqlNode other) {
        if (!(side instanceof SqlNode.Property property) || other instanceof SqlNode.Literal) {
            return side;
        } else if (start.kind() == Kind.QUOTED_NAME) {
            String name = Checks.quote(property.name().replace("\"", "\"\""));
            throw lexer.error(
                    start.start(),
                    "text goes in single quotes, and a number in none. To compare with the property " + name
                            + ", write (" + name + ")");
        }
        return property.enclosedIfQuoted();
    }

    private SqlNode or() {
        return junction(Level.OR, () -> junction(Level.AND, this::not));
    }

    private SqlNode junction(Level level, Supplier<SqlNode> operand) {
        List<SqlNode> terms = new ArrayList<>();
        do {
            Token start = token;
            SqlNode term = operand.get();
            if (terms.isEmpty() && !token.is(level.name())) {
                return term;
            } else if (term instanceof SqlNode.Junction inner && inner.level() == level) {
                terms.addAll(inner.terms());
            } else {
                terms.add(require(ValueType.BOOLEAN, term, start));
            }
        } while (accept(level.name()));
        return new SqlNode.Junction(level, List.copyOf(terms));
    }

    private SqlNode not() {
        if (!token.is("NOT")) {
            return equality();
        }
        return new SqlNode.Not(nested(1, () -> operand(ValueType.BOOLEAN, this::not)));
    }

    private SqlNode equality() {
        Token leftStart = token;
        SqlNode left = relation();
        if (accept("IS")) {
            boolean negated = accept("NOT");
            expect("NULL");
            return new SqlNode.IsNull(left, negated);
        } else if (!token.is("=") && !token.is("<>")) {
            return left;
        }
        boolean negated = advance().is("<>");
        Token rightStart = token;
        SqlNode right = relation();
        if (left.type() == ValueType.NULL || right.type() == ValueType.NULL) {
            Token culprit = left.type() == ValueType.NULL ? leftStart : rightStart;
            throw lexer.error(culprit.start(), "a comparison with NULL is never true: write IS NULL or IS NOT NULL");
        }
        ValueType type = left.type() == ValueType.PROPERTY ? right.type() : left.type();
        // The right side is checked first, since that is where text is usually meant.
        right = compared(require(type, right, rightStart), rightStart, left);
        return new SqlNode.Equality(compared(left, leftStart, right), negated, right, type);
    }

    private SqlNode relation() {
        Token start = token;
        SqlNode left = signed();
        if (token.is("<") || token.is("<=") || token.is(">") || token.is(">=")) {
            require(ValueType.NUMBER, left, start);
            String operator = advance().value();
            SqlNode right = numberComparedWith(left);
            return new SqlNode.Order(compared(left, start, right), operator, right);
        }
        boolean negated = accept("NOT");
        if (accept("BETWEEN")) {
            return between(require(ValueType.NUMBER, left, start), start, negated);
        } else if (accept("IN")) {
            return in(require(ValueType.TEXT, left, start), negated);
        } else if (accept("LIKE")) {
            return like(require(ValueType.TEXT, left, start), negated);
        } else if (token.is("CONTAINS")) {
            return substring(require(ValueType.TEXT, left, start), negated, String::contains);
        } else if (token.is("STARTSWITH")) {
            return substring(require(ValueType.TEXT, left, start), negated, String::startsWith);
        } else if (token.is("ENDSWITH")) {
            return substring(require(ValueType.TEXT, left, start), negated, String::endsWith);
        } else if (negated) {
            throw expected("BETWEEN, IN, LIKE, CONTAINS, STARTSWITH or ENDSWITH");
        }
        return left;
    }

    private SqlNode numberComparedWith(SqlNode other) {
        Token start = token;
        return compared(operand(ValueType.NUMBER, this::signed), start, other);
    }

    private SqlNode between(SqlNode operand, Token operandStart, boolean negated) {
        Token start = token;
        SqlNode low = numberComparedWith(operand);
        expect("AND");
        SqlNode high = numberComparedWith(operand);
        if (low instanceof SqlNode.NumberLiteral from
                && high instanceof SqlNode.NumberLiteral to
                && from.value().compareTo(to.value()) > 0) {
            throw lexer.error(start.start(), "the bounds of BETWEEN are in reverse order");
        }
        SqlNode checked = compared(operand, operandStart, low instanceof SqlNode.Literal ? high : low);
        return new SqlNode.Between(checked, negated, low, high);
    }

    private SqlNode in(SqlNode operand, boolean negated) {
        SortedSet<String> values = new TreeSet<>();
        expect("(");
        do {
            values.add(text());
        } while (accept(","));
        expect(")");
        return new SqlNode.In(operand, negated, values);
    }

    private SqlNode like(SqlNode operand, boolean negated) {
        Token start = token;
        String pattern = text();
        String escape = "";
        if (accept("ESCAPE")) {
            Token escapeStart = token;
            escape = text();
            if (escape.codePointCount(0, escape.length()) != 1) {
                throw lexer.error(escapeStart.start(), "ESCAPE takes exactly one character");
            }
        }
        LikePattern compiled = LikePattern.compile(pattern, escape);
        if (compiled == null) {
            throw lexer.error(start.start(), "the escape character must be followed by %, _ or itself");
        }
        return new SqlNode.Match(operand, negated, "LIKE", pattern, escape, text -> compiled.matches(text) != negated);
    }

    private SqlNode substring(SqlNode operand, boolean negated, BiPredicate<String, String> test) {
        String operator = advance().value();
        String part = text();
        return new SqlNode.Match(
                operand, negated, operator, part, "", text -> !part.isEmpty() && test.test(text, part) != negated);
    }

    private SqlNode signed() {
        if (!token.is("+") && !token.is("-")) {
            return primary();
        }
        boolean negative = false;
        while (token.is("+") || token.is("-")) {
            negative ^= advance().is("-");
        }
        SqlNode operand = operand(ValueType.NUMBER, this::primary);
        if (operand instanceof SqlNode.NumberLiteral literal) {
            return new SqlNode.NumberLiteral(literal.value().negateIf(negative));
        } else if (operand instanceof SqlNode.Signed inner) {
            return new SqlNode.Signed(inner.negative() != negative, inner.property());
        }
        return new SqlNode.Signed(negative, (SqlNode.Property) operand);
    }

    private SqlNode primary() {
        if (token.is("(")) {
            SqlNode inner = nested(afterNot ? 0 : 1, this::or);
            expect(")");
            return inner;
        } else if (token.kind() == Kind.NAME || token.kind() == Kind.QUOTED_NAME) {
            return new SqlNode.Property(advance().value(), false);
        } else if (token.kind() == Kind.TEXT) {
            return new SqlNode.TextLiteral(text());
        } else if (token.kind() == Kind.NUMBER) {
            Decimal value = Objects.requireNonNull(Decimal.parse(token.value()));
            if (Math.abs(value.exponent()) > MAX_EXPONENT) {
                throw lexer.error(token.start(), "the number's exponent is beyond " + MAX_EXPONENT);
            }
            advance();
            return new SqlNode.NumberLiteral(value);
        } else if (token.is("TRUE") || token.is("FALSE")) {
            return new SqlNode.TruthLiteral(Truth.of(advance().is("TRUE")));
        } else if (accept("NULL")) {
            return new SqlNode.TruthLiteral(Truth.UNKNOWN);
        }
        String advice = lexer.adviceToQuoteNameAt(token.start());
        if (advice.isEmpty() && token.kind() == Kind.KEYWORD) {
            advice = SqlLexer.adviceToQuote(lexer.spelling(token));
        }
        throw expected("a property name, a value or \"(\"", advice);
    }

    /** Passes the present token, and parses what it opens. */
    private SqlNode nested(int levels, Supplier<SqlNode> inner) {
        depth += levels;
        if (depth > MAX_DEPTH) {
            throw lexer.error(token.start(), "it is nested " + depth + " deep, over the limit of " + MAX_DEPTH);
        }
        advance();
        SqlNode node = inner.get();
        depth -= levels;
        return node;
    }

    private SqlNode operand(ValueType type, Supplier<SqlNode> parser) {
        Token start = token;
        return require(type, parser.get(), start);
    }

    private SqlNode require(ValueType type, SqlNode node, Token start) {
        ValueType found = node.type();
        if (found != type && found != ValueType.PROPERTY && !(found == ValueType.NULL && type == ValueType.BOOLEAN)) {
            throw lexer.error(start.start(), "expected " + describe(type) + ", but found " + describe(found));
        }
        return node;
    }

    private static String describe(ValueType type) {
        return switch (type) {
            case PROPERTY -> "a property";
            case TEXT -> "text";
            case NUMBER -> "a number";
            case BOOLEAN -> "a condition";
            case NULL -> "NULL";
        };
    }

    private String text() {
        if (token.kind() != Kind.TEXT) {
            throw expected("text in single quotes", "");
        }
        return advance().value();
    }

    private void expect(String spelling) {
        if (!accept(spelling)) {
            throw expected("\"" + spelling + "\"");
        }
    }

    private boolean accept(String spelling) {
        boolean found = token.is(spelling);
        if (found) {
            advance();
        }
        return found;
    }

    private Token advance() {
        Token passed = token;
        afterNot = passed.is("NOT");
        token = lexer.next();
        return passed;
    }

    private IllegalArgumentException expected(String what) {
        return expected(what, lexer.adviceToQuoteNameAt(token.start()));
    }

    private IllegalArgumentException expected(String what, String advice) {
        return lexer.error(token.start(), "expected " + what + ", but found " + lexer.describe(token) + advice);
    }
}
