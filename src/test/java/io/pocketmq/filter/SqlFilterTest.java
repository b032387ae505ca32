package io.pocketmq.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.message.Message;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SqlFilterTest {
    private static final int LIMIT = 64 << 10;

    /** RocketMQ's documented behaviour, where it is sound. */
    @ParameterizedTest(name = "{0} with {1} is {2}")
    @CsvSource(delimiter = ';', quoteCharacter = '"', textBlock = """
            n = 7;                                n=007;             TRUE
            n = '7';                              n=007;             FALSE
            n = 7.0;                              n=7;               TRUE
            n > 5.0;                              n=7.5;             TRUE
            n > -2;                               n=-1;              TRUE
            n <> 7;                               ;                  UNKNOWN
            x < y;                                x=9,y=10;          TRUE
            x = y;                                x=1.0,y=1;         FALSE
            s = 'EU';                             s=eu;              FALSE
            S = 'eu';                             s=eu;              UNKNOWN
            s = 'it''s';                          s=it's;            TRUE
            s IN ('eu','us');                     s=us;              TRUE
            s NOT IN ('eu');                      ;                  UNKNOWN
            n BETWEEN 5 AND 5;                    n=5;               TRUE
            s STARTSWITH 'eu-';                   s=eu-west;         TRUE
            x = 1 OR y = 2;                       y=2;               TRUE
            NOT (x = 1 AND y = 2);                y=3;               TRUE
            NOT (x = 1);                          ;                  UNKNOWN
            y = 2 OR x > 1;                       x=oops,y=2;        TRUE
            x = 1 OR y = 1 AND z = 1;             x=1,y=0,z=0;       TRUE
            f = TRUE;                             f=True;            TRUE
            f = FALSE;                            f=yes;             TRUE
            TAGS IN ('pay','ship') AND n >= 100;  TAGS=pay,n=100;    TRUE
            TAGS <> 'pay';                        ;                  UNKNOWN
            KEYS = 'order-17';                    KEYS=order-17;     TRUE
            KEYS IS NULL AND TAGS IS NOT NULL;    TAGS=pay;          TRUE
            n = 2E3 AND m = .5 AND k = 7L;        n=2000,m=0.5,k=7;  TRUE
            n NOT BETWEEN 1 AND 5;                n=6;               TRUE
            n BETWEEN low AND high;               n=6,high=5;        FALSE
            n BETWEEN low AND high;               n=4,high=5;        UNKNOWN
            s ENDSWITH 'st' AND s CONTAINS '-';   s=eu-west;         TRUE
            s NOT CONTAINS 'us';                  s=eu-west;         TRUE
            s CONTAINS '';                        s=eu;              FALSE
            s NOT ENDSWITH '';                    s=eu;              FALSE
            n > 1 = TRUE;                         n=2;               TRUE
            (n > 1) IS NULL;                      n=oops;            TRUE
            x = 1 AND NULL;                       x=1;               UNKNOWN
            like = 1 AND escape = $_2;            like=1,escape=a,$_2=a; TRUE
            """)
    void aConditionMeansWhatItDoesInRocketMQ(String condition, String properties, String expected) {
        assertThat(truth(condition, message(properties))).hasToString(expected);
    }

    @ParameterizedTest(name = "{0} with {1} is {2}")
    @CsvSource(delimiter = ';', quoteCharacter = '"', textBlock = """
            n = 7;                    n=7.0;                TRUE
            n > 5;                    n=7.5;                TRUE
            n > 5;                    n=3000000000;         TRUE
            n > 0.0;                  n=1;                  TRUE
            n = -0.0;                 n=0;                  TRUE
            7 <> n;                   ;                     UNKNOWN
            x = y;                    ;                     UNKNOWN
            NOT x = 1;                x=2;                  TRUE
            NOT x = 1 AND y = 1;      x=2,y=2;              FALSE
            x > 1 OR y = 2;           x=oops,y=2;           TRUE
            x > 1;                    x=oops;               UNKNOWN
            x <> 1;                   x=NaN;                UNKNOWN
            x > 1;                    x=1e;                 UNKNOWN
            x = 0;                    x=;                   UNKNOWN
            NOT (s CONTAINS 'u');     ;                     UNKNOWN
            s NOT STARTSWITH 'u';     ;                     UNKNOWN
            f;                        f=true;               TRUE
            f;                        ;                     UNKNOWN
            TRUE = f;                 f=true;               TRUE
            -n > 2;                   n=-3;                 TRUE
            +x = y;                   x=1.0,y=1;            TRUE
            n = 9007199254740993;     n=9007199254740992;   FALSE
            n < 99999999999999999999; n=+9e19;              TRUE
            s LIKE 'e%';              s=eu;                 TRUE
            s LIKE 'e';               s=eu;                 FALSE
            s LIKE '_';               s=😀;                 TRUE
            s LIKE '.*';              s=eu;                 FALSE
            s NOT LIKE 'e%';          ;                     UNKNOWN
            s LIKE '5!%' ESCAPE '!';  s=5%;                 TRUE
            s LIKE '5!%' ESCAPE '!';  s=50;                 FALSE
            größe = 1 AND ın = 2;     größe=1,ın=2;         TRUE
            """)
    void rocketMQsQuirksAreMended(String condition, String properties, String expected) {
        assertThat(truth(condition, message(properties))).hasToString(expected);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = ';', quoteCharacter = '`', textBlock = """
            s > 'm';                  5;  expected a number, but found text
            n > TRUE;                 5;  expected a number
            n <= NULL;                6;  expected a number, but found NULL
            n = NULL;                 5;  IS NULL
            n IN (1,2);               7;  text in single quotes
            n IN ();                  7;  text in single quotes
            x != 1;                   3;  <>
            x == 1;                   3;  write "="
            a.b = 1;                  2;  "." is not allowed
            *;                        1;  TRUE passes every message
            x = 1 y = 2;              7;  expected AND, OR or the end, but found "y"
            x + 1 = 2;                3;  expected AND, OR or the end
            n BETWEEN 5 AND 4;        11; reverse order
            s = "eu";                 5;  single quotes
            s = 'eu;                  5;  never closed
            s = '😀' /* why;          9;  never closed
            (x = 1;                   7;  expected ")", but found the end
            x = 1 AND;                10; but found the end
            x NOT 1;                  7;  expected BETWEEN
            x IS 1;                   6;  expected "NULL"
            7;                        1;  expected a condition
            x = 1 OR 'a';             10; expected a condition
            1 = '1';                  5;  expected a number
            -'a' = x;                 2;  expected a number
            s LIKE 'a!' ESCAPE '!';   8;  escape character
            s LIKE 'a' ESCAPE '';     19; exactly one character
            n = 1E99999999999;        5;  exponent
            ``;                       1;  but found the end
            """)
    void aMistakeIsRefusedWithItsColumn(String condition, int column, String reason) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> SqlFilter.of(condition))
                .withMessageContainingAll("at column " + column + ":", reason);
    }

    @Test
    void aMistakeOnALaterLineNamesTheLineWhateverTheLineEnds() {
        for (String lineEnd : List.of("\n", "\r\n", "\r")) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> SqlFilter.of("a = 1 -- first" + lineEnd + "AND ?"))
                    .withMessageContaining("line 2, column 5");
        }
    }

    @Test
    void nullAndBrokenUnicodeAreRefused() {
        assertThatIllegalArgumentException().isThrownBy(() -> SqlFilter.of(null));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> SqlFilter.of("s = '\ud83d'"))
                .withMessageContaining("Unicode");
    }

    @Test
    void filtersThatDifferOnlyInSpellingAreEqual() {
        SqlFilter filter = SqlFilter.of("\ufeff(r in('us','eu','us')and/* big */(n>1e2))\r\nand not x=.50 -- why");

        assertThat(filter.expression()).isEqualTo("r IN ('eu', 'us') AND n > 100 AND NOT (x = 0.5)");
        assertThat(filter)
                .isEqualTo(SqlFilter.of(filter.expression()))
                .hasSameHashCodeAs(SqlFilter.of(filter.expression()))
                .isNotEqualTo(SqlFilter.of("R IN ('eu', 'us') AND n > 100 AND NOT (x = 0.5)"));
    }

    @Test
    void aFilterAtTheSizeLimitHasAnExpressionThatParses() {
        String terms = "n=1e9OR(n<.5)OR ".repeat(4000) + "s='";
        String text = terms + "x".repeat(LIMIT - terms.length() - 1) + "'";
        SqlFilter filter = SqlFilter.of(text);

        assertThat(SqlFilter.of(filter.expression())).isEqualTo(filter);
        assertThat(filter.matches(message("n=1000000000"))).isTrue();
        assertThat(filter.matches(message("n=1"))).isFalse();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> SqlFilter.of(text + " "))
                .withMessageContainingAll("65537", "65536");
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            (;              )
            'NOT ';         ''
            NOT (;          )
            a AND (b OR;    )
            NOT (a OR;      ) = TRUE
            f = (;          AND f)
            """)
    void nestingStopsAtAHundredAndTheExpressionStaysWithinIt(String open, String close) {
        String step = open + " ";
        String closing = " " + close;
        SqlFilter filter = SqlFilter.of(step.repeat(100) + "x = 1" + closing.repeat(100));

        assertThat(SqlFilter.of(filter.expression())).isEqualTo(filter);
        for (int depth : new int[] {101, 3000}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> SqlFilter.of(step.repeat(depth) + "x = 1" + closing.repeat(depth)))
                    .withMessageContaining("over the limit of 100");
        }
    }

    @Test
    void aLongRunOfSignsNeedsNoStack() {
        assertThat(SqlFilter.of("n = " + "-+".repeat(30_001) + "1").expression())
                .isEqualTo("n = -1");
    }

    /** Done with BigDecimal arithmetic or a regular expression, these would not end. */
    @Test
    void hugeNumbersAndHostilePatternsAreAnswered() {
        assertThat(truth("n > 1E999999999", message("n=1e" + "9".repeat(30_000))))
                .isEqualTo(Truth.TRUE);
        assertThat(truth("n > 0 AND n < 1E-999999999", message("n=1e-" + "9".repeat(30_000))))
                .isEqualTo(Truth.TRUE);
        assertThat(truth("n > 1E29999 AND n < 1E30000", message("n=" + "9".repeat(30_000))))
                .isEqualTo(Truth.TRUE);
        assertThat(truth("s LIKE '" + "%a".repeat(1000) + "b'", message("s=" + "a".repeat(30_000))))
                .isEqualTo(Truth.FALSE);
    }

    /** Tells unknown from false as a user can: neither the condition nor its negation passes. */
    static Truth truth(String condition, Message message) {
        boolean passes = SqlFilter.of(condition).matches(message);
        boolean negationPasses = SqlFilter.of("NOT (" + condition + ")").matches(message);
        assertThat(passes && negationPasses).isFalse();
        return passes ? Truth.TRUE : negationPasses ? Truth.FALSE : Truth.UNKNOWN;
    }

    private static Message message(String properties) {
        Message.Builder builder = Message.builder("t");
        for (String property : properties == null ? new String[0] : properties.split(",", -1)) {
            String[] parts = property.split("=", 2);
            switch (parts[0]) {
                case "TAGS" -> builder.tag(parts[1]);
                case "KEYS" -> builder.key(parts[1]);
                default -> builder.property(parts[0], parts[1]);
            }
        }
        return builder.build();
    }
}
