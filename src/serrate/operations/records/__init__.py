"""Operations on records and their fields."""
