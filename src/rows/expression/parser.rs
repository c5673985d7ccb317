//! Reads an expression, and names the place of a mistake in it.

use std::str::FromStr;

use super::{Expression, Operator};
use crate::base::{Message, ensure, message};

const MAX_CHARACTERS: usize = 300;
const MAX_DEPTH: usize = 16;
/// Each pair opens and closes a name that has spaces or signs in it.
const QUOTES: [(char, char); 4] = [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”')];

/// Reads from left to right.
struct Parser {
    characters: Vec<char>,
    /// The index of the next character.
    place: usize,
    depth: usize,
}

impl FromStr for Expression {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let characters = Vec::from_iter(text.chars());
        ensure!(
            characters.len() <= MAX_CHARACTERS,
            "an expression may have at most {} characters",
            MAX_CHARACTERS
        );
        let mut parser = Parser { characters, place: 0, depth: 0 };
        let expression = parser.sum()?;
        match parser.peek() {
            None => Ok(expression),
            Some(')') => Err(parser.mistake(message!("this bracket closes none"))),
            Some(_) => Err(parser.missing_operator()),
        }
    }
}

impl Parser {
    fn sum(&mut self) -> Result<Expression, Message> {
        let mut sum = self.product()?;
        while let Some(operator) = self.operator([Operator::Add, Operator::Subtract]) {
            sum = Expression::of(sum, operator, self.product()?);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Expression, Message> {
        let mut product = self.term()?;
        while let Some(operator) = self.operator([Operator::Multiply, Operator::Divide]) {
            product = Expression::of(product, operator, self.term()?);
        }
        Ok(product)
    }

    fn term(&mut self) -> Result<Expression, Message> {
        if self.depth > MAX_DEPTH {
            return Err(self.mistake(message!("brackets may be {MAX_DEPTH} deep", MAX_DEPTH)));
        }
        self.depth += 1;
        let term = match self.peek() {
            Some('-') => {
                self.place += 1;
                Expression::of(Expression::Number(0.0), Operator::Subtract, self.term()?)
            }
            Some('(') => self.bracketed()?,
            Some(first) if is_in_a_word(first) => self.word(),
            Some(first) if QUOTES.iter().any(|(opening, _)| *opening == first) => self.quoted()?,
            _ => {
                return Err(self.mistake(message!("a number, a field or a bracket must come here")));
            }
        };
        self.depth -= 1;
        Ok(term)
    }

    fn bracketed(&mut self) -> Result<Expression, Message> {
        let opening = self.place;
        self.place += 1;
        let inner = self.sum()?;
        match self.peek() {
            Some(')') => self.place += 1,
            Some(_) => return Err(self.missing_operator()),
            None => {
                self.place = opening;
                return Err(self.mistake(message!("this bracket is never closed")));
            }
        }
        Ok(inner)
    }

    /// A number, or else a field, whose name may start with a digit, as `1号线` does.
    fn word(&mut self) -> Expression {
        let rest = self.characters[self.place..].iter();
        let word = String::from_iter(rest.take_while(|next| is_in_a_word(**next)));
        self.place += word.chars().count();
        let is_digits = word.starts_with(|first: char| first.is_ascii_digit() || first == '.');
        match word.parse::<f64>() {
            Ok(number) if is_digits && number.is_finite() => Expression::Number(number),
            _ => Expression::Field(word.as_str().into()),
        }
    }

    fn quoted(&mut self) -> Result<Expression, Message> {
        let opening = self.characters[self.place];
        let rest = &self.characters[self.place + 1..];
        let closes = |next: &char| QUOTES.contains(&(opening, *next));
        let Some(length) = rest.iter().position(closes) else {
            return Err(self.mistake(message!("this quote is never closed")));
        };
        let name = String::from_iter(&rest[..length]);
        self.place += length + 2;
        Ok(Expression::Field(name.as_str().into()))
    }

    fn operator(&mut self, wanted: [Operator; 2]) -> Option<Operator> {
        let found = match self.peek()? {
            '+' => Operator::Add,
            '-' => Operator::Subtract,
            '*' => Operator::Multiply,
            '/' => Operator::Divide,
            _ => return None,
        };
        wanted.contains(&found).then(|| self.place += 1).map(|()| found)
    }

    /// The next character that is no space. Signs from a Chinese keyboard count as the usual ones.
    fn peek(&mut self) -> Option<char> {
        while self.characters.get(self.place)?.is_whitespace() {
            self.place += 1;
        }
        Some(match self.characters[self.place] {
            '＋' => '+',
            '－' | '−' | '–' => '-',
            '＊' | '×' => '*',
            '／' | '÷' => '/',
            '（' => '(',
            '）' => ')',
            other => other,
        })
    }

    fn missing_operator(&mut self) -> Message {
        let cause = match self.peek() {
            Some('(') => {
                message!("there are no functions, and a bracket needs + - * or / before it")
            }
            Some('%' | '％') => {
                message!("for a percentage, leave this out and set format = \"percent\"")
            }
            _ => message!(
                "+ - * or / must come here; a name with spaces or signs goes in `backticks`"
            ),
        };
        self.mistake(cause)
    }

    fn mistake(&self, cause: Message) -> Message {
        let text = String::from_iter(&self.characters);
        match self.characters.get(self.place) {
            Some(found) => message!(
                "in {text:?}, at character {place}, {found:?}: {cause}",
                text,
                self.place + 1,
                found.to_string(),
                cause
            ),
            None => message!("at the end of {text:?}: {cause}", text, cause),
        }
    }
}

fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || "_.@".contains(character)
}
