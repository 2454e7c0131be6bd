"""Operations on each value."""
