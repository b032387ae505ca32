package io.pocketmq.filter;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.MessageContent;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * Passes messages whose properties meet a condition, such as {@code region = 'eu' AND total > 100}. The language is
 * RocketMQ's subset of SQL92, with {@code LIKE} added. Immutable.
 *
 * <p>The operators, from the loosest to the tightest:
 *
 * <ol>
 *   <li>{@code OR}
 *   <li>{@code AND}
 *   <li>{@code NOT}
 *   <li>{@code =}, {@code <>}, {@code IS [NOT] NULL}
 *   <li>{@code <}, {@code <=}, {@code >}, {@code >=}, {@code [NOT] BETWEEN 1 AND 9} (inclusive), {@code [NOT] IN ('a',
 *       'b')}, {@code [NOT] LIKE 'a%b_' [ESCAPE '!']}, and {@code [NOT] CONTAINS}, {@code STARTSWITH} or {@code ENDSWITH
 *       'text'}, which are false for empty text
 *   <li>the signs {@code +} and {@code -}
 * </ol>
 *
 * <p>Keywords ignore case; names and text do not. A name is a letter, {@code _} or {@code $}, then those or digits.
 * {@code TAGS} is the message's tag and {@code KEYS} is its key. A quote inside {@code 'text'} is doubled. SQL's two
 * kinds of comment count as space.
 *
 * <p>A name in double quotes can be any property, such as {@code "content-type"}; a double quote inside it is doubled. To
 * compare it with anything but a literal value, put it in parentheses: {@code accept = ("content-type")}. So {@code region
 * = "eu"}, where text was meant, is refused.
 *
 * <p>A property is read as the type of what it is compared with. Numbers compare exactly and by value, so {@code 7},
 * {@code 007}, {@code 7.0} and {@code 0.7E1} are equal. As a boolean, {@code true} in any case is true and all else is
 * false. Between two properties, {@code =} and {@code <>} compare text, and the other comparisons compare numbers.
 *
 * <p>A missing property makes a test unknown, as does one that is not a number where a number is needed. Unknown
 * spreads as in SQL, and only a condition that is true passes the message. Matching never throws.
 */
public final class SqlFilter implements MessageFilter {
    private static final int TEXT_BYTES = 64 << 10;

    private final SqlNode condition;
    private final String expression;

    private SqlFilter(SqlNode condition) {
        this.condition = condition;
        String readable = SqlPrinter.readable(condition);
        boolean fits = readable.getBytes(StandardCharsets.UTF_8).length <= TEXT_BYTES;
        this.expression = fits ? readable : SqlPrinter.shortest(condition);
    }

    /**
     * Parses a condition. Two filters are equal if they differ only in spacing, comments, the case of keywords, needless
     * parentheses or quotes, the spelling of numbers, or the order and repeats within an {@code IN} list.
     *
     * @throws IllegalArgumentException if the text is null, over 64 KiB, nested more than 100 deep, or not a condition;
     *     the error gives the column
     */
    public static SqlFilter of(String expression) {
        Checks.present("filter", expression);
        Checks.bytes("filter", Checks.utf8("filter", expression).length, TEXT_BYTES);
        return new SqlFilter(SqlParser.parse(expression));
    }

    @Override
    public boolean matches(MessageContent message) {
        return condition.truth(message) == Truth.TRUE;
    }

    @Override
    public String expression() {
        return expression;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SqlFilter filter && expression.equals(filter.expression);
    }

    @Override
    public int hashCode() {
        return expression.hashCode();
    }

    @Override
    public String toString() {
        return expression;
    }
}
