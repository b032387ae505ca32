package io.pocketmq.message;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullAndEmptySource;
import org.junit.jupiter.params.provider.ValueSource;

class MessageIdTest {
    @Test
    void theTextFormIsTheStoreAndThePositionInHexadecimal() {
        assertThat(new MessageId(-2, 0xabc)).hasToString("FFFFFFFFFFFFFFFE0000000000000ABC");
    }

    @Test
    void parsingIgnoresCaseAndSurroundingSpace() {
        assertThat(MessageId.parse(" fffffffffffffffe0000000000000aBc\r\n"))
                .isEqualTo(new MessageId(-2, 0xabc))
                .hasSameHashCodeAs(new MessageId(-2, 0xabc))
                .isNotEqualTo(new MessageId(-1, 0xabc))
                .isNotEqualTo(new MessageId(-2, 0xabd));
    }

    @ParameterizedTest
    @NullAndEmptySource
    @ValueSource(
            strings = {
                "FFFFFFFFFFFFFFFE0000000000000AB",
                "FFFFFFFFFFFFFFFE0000000000000ABC0",
                "-FFFFFFFFFFFFFFE0000000000000ABC",
                "FFFFFFFFFFFFFFFE0000000000000AB٣"
            })
    void otherTextIsRefused(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> MessageId.parse(text))
                .withMessageContaining("message id");
    }
}
